"""Where the tests find the checkout, its commands and the real inputs beside it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.warm_start import run_warm

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"
NATIVE = Path(os.environ.get("SGXPERF_NATIVE_DIR", ROOT / "build")).resolve()
BIN = Path(sys.executable).parent
_TIMEOUT_S = 300

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="../shared is absent")


def sgxperf(*words, status=0, cold=False, **options):
    """Run the real command, and check its exit status (None accepts any).

    With `cold` it starts a new interpreter, for a test that concerns what it imports.
    """
    command = [BIN / "sgxperf", *map(str, words)]
    result = None if cold else run_warm(command, _TIMEOUT_S, **options)
    result = result or subprocess.run(
        command, capture_output=True, text=True, timeout=_TIMEOUT_S, **options
    )
    assert "Traceback" not in result.stderr, result.stderr
    assert "internal error" not in result.stderr, result.stderr
    assert status is None or result.returncode == status, result.stdout + result.stderr
    return result
