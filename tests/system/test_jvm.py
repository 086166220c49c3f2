"""A JVM loads the runtime with RTLD_LOCAL, and has signal handlers of its own."""

from support.programs import build_program
from support.recording import PROGRAMS, assert_whole, run_traced, usual_calls


def test_calls_through_jni(tmp_path):
    plugin = build_program(PROGRAMS / "plugin", SHARED=1)
    result = run_traced(["java", PROGRAMS / "plugin" / "Plugin.java", plugin.app], tmp_path)
    assert result.stdout == "done\n"
    assert "sgxperf" not in result.stderr
    assert_whole(tmp_path / "trace.db", usual_calls())
