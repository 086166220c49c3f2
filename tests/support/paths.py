"""Where the tests find the checkout, its commands and the real inputs beside it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"
NATIVE = Path(os.environ.get("SGXPERF_NATIVE_DIR", ROOT / "build")).resolve()
BIN = Path(sys.executable).parent

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="../shared is absent")


def sgxperf(*words, status=0, **options):
    """Run the real command, and check its exit status (None accepts any)."""
    result = subprocess.run(
        [BIN / "sgxperf", *map(str, words)], capture_output=True, text=True, timeout=300, **options
    )
    assert "Traceback" not in result.stderr, result.stderr
    assert "internal error" not in result.stderr, result.stderr
    assert status is None or result.returncode == status, result.stdout + result.stderr
    return result
