"""`--methods` says when the hooks' cost drowns the profile, and its flags cure that."""

import pytest

from support.analysis import analyze_command
from support.methods import build_process, by_name, profile, record
from support.paths import sgxperf


@pytest.fixture(scope="module")
def helpers(tmp_path_factory):
    return build_process(tmp_path_factory.mktemp("helpers"), "helpers.c")


def rebuilt_as_advised(trace, folder, source, *arguments, **options):
    command = analyze_command(trace)["methods"]["drowning"]["command"].split()
    assert command[:3] == ["sgxperf", "flags", "compile"]
    app = build_process(folder, source, excluding=command[3:], **options)
    return profile(record([app, *arguments], folder)[0])


def test_inlined_helpers_drown_the_hot_function(helpers, tmp_path):
    trace, _ = record([helpers, 8000, 0], tmp_path)
    text = sgxperf("analyze", trace, "--no-report").stdout
    assert "The hooks' own cost drowns the functions' times" in text
    assert "has the most own time" not in text
    assert "\n    sgxperf flags compile --exclude-function " in text
    assert {frame.name for frame in profile(trace).drowning.culprits} == {"bits_of", "width_at"}
    cured = rebuilt_as_advised(trace, tmp_path, "helpers.c", 8000, 0)
    assert (cured.drowning, set(by_name(cured))) == (None, {"main", "checksum", "stir"})


def test_the_same_helpers_are_harmless_if_they_are_seldom_called(helpers, tmp_path):
    found = profile(record([helpers, 1, 1], tmp_path)[0])
    assert (found.drowning, by_name(found)["bits_of"].figures.calls) == (None, 200)


def test_no_flag_leaves_out_a_function_that_matters(helpers, tmp_path):
    found = profile(record([helpers, 3000, 3000], tmp_path)[0])
    assert set(found.drowning.excluded_functions) == {"bits_of", "width_at"}
    assert "SGXPERF_NOT_PROFILED before sum." in found.notes[0]


def test_the_cpp_library_is_left_out_by_its_folder(tmp_path):
    trace, _ = record([build_process(tmp_path, "containers.cpp", "c++")], tmp_path)
    assert profile(trace).drowning.excluded_files == ("/usr/include/",)
    cured = rebuilt_as_advised(trace, tmp_path, "containers.cpp", compiler="c++")
    assert cured.drowning is None
    assert {method.frame.brief_name for method in cured.methods} == {"main", "total_value()"}
