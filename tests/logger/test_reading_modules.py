"""The collector names calls from any number of files, and takes no failed read for a lost file."""

import errno
import os
import resource
import shutil
import subprocess

import pytest

from support.paths import NATIVE
from support.programs import build_program, compile_c
from support.recording import PROGRAMS, assert_whole, rows, run_traced, scenarios
from support.spools import CALL_COUNT, abandoned_recording

NAMES = "SELECT DISTINCT name, site_line IS NOT NULL FROM calls ORDER BY 1"
EVERY_NAME = [("ecall_tick", True), ("ocall_tick", False)]
FILES = {"program": "*/app", "debug file": "*/app.debug"}


@pytest.mark.parametrize(("count", "descriptor_limit"), [(1_100, 1_024), (50, 40)])
def test_more_libraries_than_descriptors_keep_their_names(tmp_path, trace, count, descriptor_limit):
    compile_c("-shared", PROGRAMS / "libraries" / "library.c", "-o", tmp_path / "0.so")
    for number in range(1, count):
        shutil.copy(tmp_path / "0.so", tmp_path / f"{number}.so")
    run_traced(
        [build_program(PROGRAMS / "libraries").app, count],
        tmp_path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (descriptor_limit,) * 2),
    )
    assert_whole(trace, {"ecall_empty": 2 * count})
    sites = "SELECT symbol, count(DISTINCT module), count(line) FROM call_sites GROUP BY 1"
    assert rows(trace, sites) == [(name, count, count) for name in ("call_early", "call_late")]


@pytest.fixture(scope="module")
def seed(tmp_path_factory):
    """A crashed recording of a program with a separate debug file."""
    folder = tmp_path_factory.mktemp("seed")
    app = shutil.copy(scenarios().app, folder)
    shutil.copy(scenarios().enclave, folder)
    subprocess.run(["objcopy", "--only-keep-debug", app, f"{app}.debug"], check=True)
    subprocess.run(["objcopy", "--strip-all", f"--add-gnu-debuglink={app}.debug", app], check=True)
    compile_c("-shared", PROGRAMS / "failing_open.c", "-o", folder / "failing_open.so")
    abandoned_recording(folder / "recording", app=app)
    return folder


@pytest.fixture
def update(seed, tmp_path):
    shutil.copytree(seed / "recording", tmp_path, dirs_exist_ok=True)
    preload = f"{os.environ.get('SGXPERF_TEST_PRELOAD', '')} {seed / 'failing_open.so'}"

    def run(paths="", error=0):
        variables = {"LD_PRELOAD": preload, "FAILING_PATHS": paths, "FAILING_ERRNO": str(error)}
        return subprocess.run(
            [NATIVE / "sgxperf-collector", "update", tmp_path / "trace.db"],
            env={**os.environ, **variables},
            capture_output=True,
            text=True,
        )

    return run


@pytest.mark.parametrize("error", [errno.EMFILE, errno.ENOMEM, errno.EIO], ids=errno.errorcode.get)
@pytest.mark.parametrize("file", FILES)
def test_a_failed_read_is_reported_and_can_be_tried_again(update, trace, file, error):
    failed = update(FILES[file], error)
    assert failed.returncode == 2
    assert "cannot read" in failed.stderr
    assert os.strerror(error) in failed.stderr
    assert update().returncode == 0
    assert_whole(trace, {"ecall_tick": 700, "ocall_tick": 800})
    assert rows(trace, NAMES) == EVERY_NAME


@pytest.mark.parametrize("error", [errno.EMFILE, errno.EIO], ids=errno.errorcode.get)
@pytest.mark.parametrize("name", ["session", "writers", "records", "catalog", "images", "."])
def test_a_failed_read_of_the_spool_is_not_its_end(update, trace, name, error):
    failed = update(name, error)
    assert (failed.returncode, os.strerror(error) in failed.stderr) == (2, True)
    assert update().returncode == 0
    assert_whole(trace, {"ecall_tick": 700, "ocall_tick": 800})
    assert rows(trace, NAMES) == EVERY_NAME


def test_an_enclave_without_a_copy_is_read_from_its_file(update, trace):
    assert update("images", errno.ENOENT).returncode == 0
    assert rows(trace, NAMES) == EVERY_NAME


@pytest.mark.parametrize("error", [errno.ENOENT, errno.EACCES], ids=errno.errorcode.get)
@pytest.mark.parametrize("file", FILES)
def test_a_file_that_is_gone_or_forbidden_costs_only_names(update, trace, file, error):
    assert update(FILES[file], error).returncode == 0
    assert rows(trace, "SELECT count(*) FROM calls") == [(CALL_COUNT,)]
    assert rows(trace, NAMES) != EVERY_NAME
