"""Finds the native parts: inside an installed package, or in a checkout's build folder."""

import os
from pathlib import Path

from sgxperf.errors import InputError


def native_file(name: str) -> Path:
    package = Path(__file__).resolve().parent
    if chosen := os.environ.get("SGXPERF_NATIVE_DIR"):
        folder = Path(chosen).resolve()
    elif (package / "_native").is_dir():
        folder = package / "_native"
    else:
        folder = package.parents[1] / "build"
    if not (folder / name).exists():
        raise InputError(
            f"{folder / name}: this part of sgxperf is missing",
            "Run `make` in the checkout, or install the package again.",
        )
    return folder / name
