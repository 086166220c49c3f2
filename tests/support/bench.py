"""Runs `sgxperf bench` briefly, with one cache for all tests, and writes modules for it."""

import json

from support.paths import ROOT, sgxperf
from support.programs import RUNTIME

MODE = {"standin": "stand-in", "intel-sim": "simulation", "intel-hw": "hardware"}[RUNTIME]
CACHE = ROOT / "build" / "bench cache"
BRIEFLY = ["--iterations=3", "--warm-up=0", "--repeats=2"]


def bench(*words, **options):
    return sgxperf("bench", "--cache", CACHE, *words, **options)


def measured(*words, **options):
    """The JSON of a run with three operations a sample."""
    return json.loads(bench(*BRIEFLY, "--format=json", *words, **options).stdout)


def by_name(document):
    return {result["name"]: result for result in document["results"]}
