"""The slow uses of `sgxperf bench`: a cache built from nothing, and calibration."""

import json
import os
import re

from support.bench import MODE, bench, by_name, measured
from support.paths import sgxperf
from support.programs import build_example


def test_a_module_from_the_template_runs_without_bearssl_and_follows_edits(tmp_path):
    folder = tmp_path / "my modules"
    folder.mkdir()
    module = folder / "mine.c"
    here = {"env": {**os.environ, "SGXPERF_BEARSSL": str(folder)}}
    cache = f"--cache={tmp_path / 'cache'}"
    assert "libbearssl-dev" in bench(cache, "sha256", status=2, **here).stderr
    bench("--new-module", module)
    assert "already exists" in bench("--new-module", module, status=2).stderr
    assert list(by_name(measured(cache, module, **here))) == ["mine size=1K", "mine size=64K"]
    assert list(folder.iterdir()) == [module]

    module.write_text(module.read_text().replace("uint64_t sum = 0;", "uint64_t sum = absent;"))
    assert re.search(
        r"my modules/mine\.c:\d+.*absent", bench(cache, module, status=2, **here).stderr
    )


def test_calibration_feeds_the_forecasts(tmp_path):
    """A set cost is a lower bound, however busy the machine is."""
    slow = {**os.environ, "SGXPERF_STANDIN_TRANSITION_NS": "1000"}
    bench("--calibrate", cwd=tmp_path, env=slow)
    profile = json.loads((tmp_path / "machine.json").read_text())
    assert profile["environment"]["mode"] == MODE
    assert min(profile["ecall_ns"], profile["ocall_ns"]) > (500 if MODE == "stand-in" else 0)

    sgxperf("record", "--", build_example("store").app, "200", cwd=tmp_path)
    report = sgxperf("analyze", "--target=machine.json", "--format=json", cwd=tmp_path).stdout
    cost = json.loads(report)["transition"]
    assert (cost["ecall_ns"], cost["ocall_ns"]) == (profile["ecall_ns"], profile["ocall_ns"])
    assert cost["basis"].startswith("measured for machine.json") and MODE in cost["basis"]
