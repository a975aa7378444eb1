"""The digests of SphinxTrain's own output for bw and norm, in ../shared/parity."""

import json
import shlex
import sys

import pytest

from cytrain.cpu import usable_kernels
from support import ROOT, SHARED, execute, needs_shared

pytestmark = [
    needs_shared,
    pytest.mark.skipif(sys.version_info < (3, 11), reason="the cases' runner needs tomllib"),
]

DIGESTS = SHARED / "parity/cases.json"
NAMES = json.loads(DIGESTS.read_text()) if DIGESTS.exists() else ["bw-*"]
CASES = [name for name in NAMES if name.startswith(("bw-", "norm-"))]
THREADS = [1, 2, 7]
KERNELS = usable_kernels()


# Each case meets every thread count and every build. Their pairing turns from case to case.
@pytest.mark.parametrize(
    ("case", "threads", "kernels"),
    [
        (case, threads, KERNELS[(number + turn) % len(KERNELS)])
        for number, case in enumerate(CASES)
        for turn, threads in enumerate(THREADS)
    ],
)
def test_reference_case(tmp_path, case, threads, kernels):
    for program, extra in (("bw", f"-nthreads {threads}"), ("norm", "")):
        command = shlex.join([sys.executable, str(ROOT / "bin" / program)])
        (tmp_path / program).write_text(f'#!/bin/sh\nexec {command} "$@" {extra}\n')
        (tmp_path / program).chmod(0o755)
    result = execute(
        [sys.executable, SHARED / "parity/check", tmp_path, case],
        env={"CYTRAIN_KERNELS": kernels, "TMPDIR": str(tmp_path)},
        check=False,
    )
    assert result.stdout.endswith("1 passed, 0 failed\n"), result.stdout + result.stderr
