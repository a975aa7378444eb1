"""Builds the compiled modules and installs the programs of bin/.

CYTRAIN_CHECKED=1 in the environment turns Cython's bounds checks on. CYTRAIN_SANITIZE=1 adds
the compiler's address and undefined-behaviour sanitizers; tests/fuzz/README.md says how to run it.
"""

import os
import platform
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup
from setuptools.command.build_py import build_py

SANITIZED = os.environ.get("CYTRAIN_SANITIZE") == "1"
CHECKED = SANITIZED or os.environ.get("CYTRAIN_CHECKED") == "1"
BUILD_DIR = "build/sanitized" if SANITIZED else "build/checked" if CHECKED else "build/release"
JOBS = os.cpu_count() or 1
SHARED_MODULE = "cytrain._cython_shared"

# A fused multiply-add rounds once where SphinxTrain rounds twice, so the compiler may not make any.
COMPILE_FLAGS = ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]

# These come last, so they override the above and Python's own -fwrapv. -O0 keeps the build short.
SANITIZER_FLAGS = ["-O0", "-g1", "-fno-wrapv", "-fsanitize=address,undefined"] if SANITIZED else []

# Each *_simd.pyx is built once more for each of these, and cytrain.cpu chooses among the builds.
WIDER_BUILDS = {
    "avx2": ["-mavx2", "-mfma"],
    "avx512": ["-mavx512f", "-mavx512dq", "-mavx512vl", "-mfma", "-mprefer-vector-width=512"],
}

DIRECTIVES = {
    "language_level": 3,
    "annotation_typing": False,
    "auto_pickle": False,
    "binding": False,
    "cdivision": True,
    "wraparound": False,
    "boundscheck": CHECKED,
    "initializedcheck": CHECKED,
}


def extension(source: Path, suffix: str = "", flags: tuple[str, ...] = ()) -> Extension:
    name = ".".join(source.relative_to("src").with_suffix("").parts) + suffix
    return Extension(
        name,
        [str(source)],
        include_dirs=["src"],
        depends=[str(header) for header in Path("src").rglob("*.h")],
        extra_compile_args=[*COMPILE_FLAGS, *flags, *SANITIZER_FLAGS],
        extra_link_args=SANITIZER_FLAGS,
    )


def translate(extensions: list[Extension], folder: str) -> list[Extension]:
    return cythonize(
        extensions,
        build_dir=f"{BUILD_DIR}/{folder}",
        compiler_directives=DIRECTIVES,
        include_path=["src"],
        nthreads=JOBS,
        shared_utility_qualified_name=SHARED_MODULE,
    )


def compiled_modules() -> list[Extension]:
    sources = sorted(Path("src").rglob("*.pyx"))
    shared = Extension(SHARED_MODULE, [f"{BUILD_DIR}/_cython_shared.c"], extra_compile_args=["-g0"])
    Path(BUILD_DIR).mkdir(parents=True, exist_ok=True)
    modules = translate([shared, *map(extension, sources)], "baseline")
    if platform.machine() == "x86_64":
        vectorised = [source for source in sources if source.stem.endswith("_simd")]
        for name, flags in WIDER_BUILDS.items():
            builds = [extension(source, f"_{name}", tuple(flags)) for source in vectorised]
            modules += translate(builds, name)
    return modules


class BuildWithPerl(build_py):
    """Puts perl_compat/ inside the package.

    A second entry in package_dir would do so too, but would give editable installs an import hook
    that slows the start of every program.
    """

    def run(self) -> None:
        super().run()
        if not self.editable_mode:
            self.copy_tree("perl_compat", f"{self.build_lib}/cytrain/perl_compat")


if __name__ == "__main__":
    setup(
        package_dir={"": "src"},
        packages=find_packages("src"),
        package_data={
            "": ["*.pyi", "py.typed"],
            "cytrain.recipe": ["sphinx_train.cfg", "feat.params"],
            "cytrain.recipe.report": ["page.html", "page.css"],
        },
        cmdclass={"build_py": BuildWithPerl},
        scripts=sorted(str(path) for path in Path("bin").iterdir()),
        ext_modules=compiled_modules(),
        options={"build": {"build_base": BUILD_DIR}, "build_ext": {"parallel": JOBS}},
    )
