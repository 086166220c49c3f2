"""What a real bash offers once it has read the completion script."""

import shlex
import subprocess

import pytest

from sgxperf.commands import COMMANDS
from sgxperf.rules import RULES
from support.paths import sgxperf

# As readline does at a Tab: the function that is registered for the command fills COMPREPLY.
PRESS_TAB = """
source ../script
COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
[[ $(complete -p "$1") =~ -F\\ ([^ ]+) ]] && "${BASH_REMATCH[1]}"
printf '%s\\n' "${COMPREPLY[@]}"
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    top = tmp_path_factory.mktemp("completion")
    result = sgxperf("completion", "bash")
    assert result.stderr == ""
    (top / "script").write_text(result.stdout)
    (top / "work" / "traces").mkdir(parents=True)
    for name in "app", "trace.db", "my enclave.edl", "my enclave.o":
        (top / "work" / name).touch()
    return top / "work"


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("''", set(COMMANDS)),
        ("r", {"run", "record", "resume"}),
        ("--v", {"--version"}),
        ("run --keep", {"--keep-last"}),
        ("run -- ./a", {"./app"}),
        ("run -o new.db --no-stacks -- ./app tr", {"trace.db", "traces"}),
        ("record --aex ''", {"off", "count", "trace"}),
        ("record --window-ms ''", set()),
        ("analyze --fix", {"--fix-edl", "--fix-config"}),
        ("analyze trace.db --edl my", {"my enclave.edl"}),
        ("analyze --all tr", {"trace.db", "traces"}),
        ("analyze -I tr", {"traces"}),
        ("analyze --fail-on se", {"security", *(name for name in RULES if name.startswith("se"))}),
        ("analyze --target skylake-s", {"skylake-spectre"}),
        ("check trace.db trace.", {"trace.db"}),
        ("explain ''", {*RULES, "weights", "targets"}),
        ("bench sha", {"sha256"}),
        ("run --edl ''", {"my enclave.edl", "traces"}),
        ("check --base-edl my", {"my enclave.edl"}),
        ("edl my", {"my enclave.edl"}),
        ("top --sources c", {"calls"}),
        ("analyze --weight findings.minor_s", {"findings.minor_share", "findings.minor_stake"}),
        ("run -- shop", {"shopt"}),
        ("run -- ./app shop", set()),
        ("sgxperf-analyze --fi", {"--fix-edl", "--fix-config"}),
        ("sgxperf-analyze --edl my", {"my enclave.edl"}),
    ],
)
def test_bash_offers(folder, line, offered):
    words = shlex.split(line if line.startswith("sgxperf") else f"sgxperf {line}")
    command = ["bash", "--norc", "-c", PRESS_TAB, "bash", *words]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    assert (set(result.stdout.splitlines()) - {""}, result.stderr) == (offered, "")
