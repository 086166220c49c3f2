"""Call sites and ocalls get their names from the very file that the program has loaded."""

import shutil
import sys

import pytest

from support.programs import build_program
from support.recording import (
    PROGRAMS,
    assert_whole,
    counts,
    let_continue,
    rows,
    run_scenario,
    run_traced,
    scenarios,
    started_scenario,
    usual_calls,
)

SITES = "SELECT DISTINCT module, symbol FROM call_sites"


def plugin_in(folder, **variables):
    built = build_program(PROGRAMS / "plugin", SHARED=1, **variables)
    folder.mkdir()
    shutil.copy(built.enclave, folder)
    return shutil.copy(built.app, folder)


@pytest.mark.parametrize("name", ["new\nline", "spelled\\012out", "app (deleted)"])
def test_a_name_that_proc_makes_ambiguous(tmp_path, trace, name):
    app = shutil.copy(scenarios().app, tmp_path / name)
    shutil.copy(scenarios().enclave, tmp_path)
    run_traced([app, "usual"], tmp_path)
    assert_whole(trace, usual_calls())
    assert {module for module, symbol in rows(trace, SITES) if symbol} == {str(app)}


@pytest.mark.parametrize("loaded", ["before the first enclave", "after it"])
def test_a_library_with_a_relative_name_through_a_link(tmp_path, trace, loaded):
    first, second = plugin_in(tmp_path / "first"), plugin_in(tmp_path / "release")
    (tmp_path / "current").symlink_to("release")
    script = """if True:
        import ctypes, os, sys
        if sys.argv[2] == "after it":
            ctypes.CDLL(sys.argv[1]).open_enclave()
        plugin = ctypes.CDLL("./current/libapp.so")
        plugin.open_enclave.restype = ctypes.c_uint64
        enclave = ctypes.c_uint64(plugin.open_enclave())
        if sys.argv[2] != "after it":
            os.unlink("current")
        os.chdir("/")
        plugin.make_calls(enclave)"""
    run_traced([sys.executable, "-c", script, first, loaded], tmp_path)
    assert_whole(trace, usual_calls())
    assert rows(trace, SITES) == [(second, "make_calls")]


@pytest.mark.parametrize(("flags", "is_named"), [("", True), ("-O0", False)])
def test_a_later_library_is_read_only_if_it_is_still_the_same_build(
    tmp_path, trace, flags, is_named
):
    first, second = plugin_in(tmp_path / "first"), plugin_in(tmp_path / "second")
    replacement = plugin_in(tmp_path / "new", **({"APP_CFLAGS": flags} if flags else {}))
    script = f"""if True:
        import ctypes, os
        ctypes.CDLL({first!r}).open_enclave()
        plugin = ctypes.CDLL({second!r})
        os.rename({replacement!r}, {second!r})
        plugin.Java_Plugin_run()"""
    run_traced([sys.executable, "-c", script], tmp_path)
    assert counts(trace) == {"ecall_tick": 100, "ocall_tick" if is_named else "ocall#0": 200}
    assert [(module, bool(symbol)) for module, symbol in rows(trace, SITES)] == [(second, is_named)]


def test_a_program_that_is_replaced_before_it_is_read_gives_no_wrong_names(tmp_path, trace):
    app = shutil.copy(scenarios().app, tmp_path)
    shutil.copy(scenarios().enclave, tmp_path)
    other = shutil.copy(build_program(PROGRAMS / "teaclave").app, tmp_path / "other")
    with started_scenario(tmp_path, "meet_then_call", app=app) as program:
        other.replace(app)
        let_continue(program)
    assert rows(trace, SITES) == [(app, None)]


def test_a_missing_enclave_keeps_the_path_that_was_given(tmp_path, trace):
    run_scenario(tmp_path, "failures")
    assert rows(trace, "SELECT count(*) FROM images WHERE path = 'missing.so'") == [(1,)]
