"""What examples/intel.mk would run on each generation of the SDK, shown by empty files."""

import os
import re
import subprocess

import pytest

from support.programs import EXAMPLES

CHOSEN = {"tstdcxx", "tcxx", "tswitchless", "uswitchless"}


def dry_run(folder, libraries, *variables):
    for name in ["bin/x64/sgx_edger8r", *(f"lib64/libsgx_{each}.a" for each in libraries)]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return subprocess.run(
        ["make", "-n", f"SGX_SDK={folder}", f"OUT={folder}/out", *variables],
        cwd=EXAMPLES / "well_designed",
        env={"PATH": os.environ["PATH"]},
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize(
    ("present", "switchless", "linked"),
    [
        ({"tstdcxx"}, "", {"tstdcxx"}),
        ({"tstdcxx", "tcxx"}, "", {"tcxx"}),
        ({"tcxx", "tswitchless", "uswitchless"}, "1", {"tcxx", "tswitchless", "uswitchless"}),
        ({"tcxx", "tswitchless", "uswitchless"}, "", {"tcxx"}),
    ],
)
def test_only_libraries_that_the_sdk_has_are_linked(tmp_path, present, switchless, linked):
    result = dry_run(tmp_path, present, f"SWITCHLESS={switchless}")
    assert result.returncode == 0, result.stderr
    assert CHOSEN.intersection(re.findall(r"-lsgx_(\w+)", result.stdout)) == linked


def test_an_sdk_without_the_switchless_library_is_named(tmp_path):
    result = dry_run(tmp_path, ["tcxx", "tswitchless"], "SWITCHLESS=1")
    assert result.returncode != 0
    assert str(tmp_path) in result.stderr
    assert "needs SDK 2.8 or later" in result.stderr
