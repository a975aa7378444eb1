"""What all executables share: help, the log, and how they end."""

from __future__ import annotations

import gc
import os
import sys
from collections.abc import Callable, Sequence
from importlib import import_module

from cytrain import __version__
from cytrain.errors import InputError
from cytrain.formats import drafts
from cytrain.records import NamedTuple
from cytrain.tools.flags import Flag, Options, boolean
from cytrain.tools.interrupts import INTERRUPTED, enforce_interrupts

_STANDARD_FLAGS = (
    Flag("help", boolean, "no", "Show this help"),
    Flag("example", boolean, "no", "Show an example"),
)
_BROKEN_PIPE = 141


class Program(NamedTuple):
    """Each module of this package that is an executable has one, called PROGRAM."""

    summary: str
    example: str
    flags: Sequence[Flag]
    run: Callable[[Options], None]


def log(level: str, message: str) -> None:
    """Write to standard error. SphinxTrain's Perl looks for the levels WARN, ERROR and FATAL."""
    sys.stdout.flush()  # Scripts send both streams to one log, which should stay in order.
    print(f"{level}: {message}", file=sys.stderr)


def info(message: str) -> None:
    log("INFO", message)


def warn(message: str) -> None:
    log("WARN", message)


def format_help(name: str, program: Program) -> str:
    flags = [*program.flags, *_STANDARD_FLAGS]
    width = max(len(flag.name) for flag in flags)
    lines = [f"{name} (cytrain {__version__})", "", program.summary.strip(), ""]
    for flag in flags:
        default = "required" if flag.required else flag.default or ""
        lines.append(f"-{flag.name:<{width}} {default:<10} {flag.refusal or flag.help}")
    return "\n".join(lines)


def run_program(name: str, arguments: Sequence[str]) -> int:
    """Run an executable in this process, and return its exit status."""
    try:
        program: Program = import_module(f"cytrain.tools.{name}").PROGRAM
        match arguments:
            case [] | ["-h" | "-help" | "--help"]:
                print(format_help(name, program))
                return 0 if arguments else 1
            case ["--version"]:
                print(f"{name} (cytrain {__version__})")
                return 0
            case [path] if not path.startswith("-"):
                from cytrain.formats.feat_params import read_arguments

                arguments = read_arguments(path)
        options = Options([*program.flags, *_STANDARD_FLAGS], arguments)
        if options["help"]:
            print(format_help(name, program))
        if options["example"]:
            print(program.example.strip())
        if not (options["help"] or options["example"]):
            options.require(*(flag.name for flag in program.flags if flag.required))
            program.run(options)
        sys.stdout.flush()
        return 0
    except BrokenPipeError:
        return _BROKEN_PIPE
    except KeyboardInterrupt:
        problem, status = "interrupted", INTERRUPTED
    except MemoryError:
        problem, status = "out of memory", 1
    except (InputError, OSError) as error:
        problem, status = str(error), 1
    _flush_quietly()
    print(f"FATAL: {name}: {problem}", file=sys.stderr)
    return status


def launch(name: str) -> None:
    """Be the executable `name`."""
    gc.set_threshold(100_000)  # Hardly any garbage is cyclic, and looking for it is slow.
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="surrogateescape")  # type: ignore[union-attr]
    os.environ.setdefault(
        "OPENBLAS_NUM_THREADS", "1"
    )  # Its idle threads cost more than small jobs.
    enforce_interrupts(f"FATAL: {name}: interrupted")
    status = run_program(name, sys.argv[1:])
    drafts.abandon()  # After a failure, other threads may still be writing.
    _flush_quietly()
    os._exit(status)  # Tearing the interpreter down takes as long as a small program's work.


def _flush_quietly() -> None:
    try:
        sys.stdout.flush()
    except OSError:
        pass  # Standard output is the very thing that could not be written.
