"""Synthetic runs for the gate, and `sgxperf check` run in this process."""

import contextlib
import io
import json
from importlib.resources import files

import jsonschema

from sgxperf.commands import parser_of
from support.analysis import FAR_NS, _closed
from support.traces import TraceBuilder

_SCHEMA = json.loads(files("sgxperf.render.json").joinpath("check.schema.json").read_text("utf-8"))
_VALIDATOR = jsonschema.Draft202012Validator(_closed(_SCHEMA))

EDL = """enclave {
    trusted {
        public void ecall_open(void);
        public void ecall_request([in, size=4] void *key);
        public void ecall_sign(void);
        void ecall_callback(void);
    };
    untrusted {
        void ocall_write(void);
        void ocall_notify(void) allow(ecall_callback);
    };
};
"""
ECALLS = ["ecall_open", "ecall_request", "ecall_sign", "ecall_callback"]
OCALLS = ["ocall_write", "ocall_notify"]


def service(path, *, requests=100, writes=10, sign_ns=100_000, also=None, **builder):
    """A run of EDL's program that draws no performance finding. `also` adds to it."""
    path.parent.mkdir(exist_ok=True)
    interface = {"ecalls": ECALLS, "ocalls": OCALLS, "private": ["ecall_callback"], **builder}
    with TraceBuilder(path, **interface) as trace:
        if {"ocall_notify", "ecall_callback"} <= {*interface["ocalls"], *interface["ecalls"]}:
            trace.main_image.allow("ocall_notify", "ecall_callback")
        trace.ecall("ecall_open", FAR_NS)
        with trace.repeat(requests):
            with trace.ecall("ecall_request", gap_ns=FAR_NS, tail_ns=FAR_NS), trace.repeat(writes):
                trace.ocall("ocall_write", FAR_NS, gap_ns=FAR_NS)
            trace.ecall("ecall_sign", sign_ns, gap_ns=FAR_NS)
        if also:
            also(trace)
    return path


def runs(folder, **series):
    """A folder of runs. Each keyword is one of `service`, with a value for each run."""
    for number, values in enumerate(zip(*series.values(), strict=True)):
        service(folder / f"{number}.db", **dict(zip(series, values, strict=True)))
    return folder


def run_check(*words):
    """The exit status and stdout. Bad input raises InputError."""
    arguments = parser_of("check").parse_args(list(map(str, words)))
    stdout = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
    with contextlib.redirect_stdout(stdout):
        status = arguments.run(arguments)
    return status, stdout.buffer.getvalue().decode()


class Outcome(dict):
    def __init__(self, text):
        super().__init__(json.loads(text))
        _VALIDATOR.validate(self)

    def having(self, status):
        return [(c["rule"], *c["calls"]) for c in self["checks"] if c["status"] == status]

    @property
    def failed(self):
        return self.having("fail")

    @property
    def text(self):
        return "\n".join([*(check["message"] for check in self["checks"]), *self["notes"]])

    def call(self, name):
        (call,) = (call for call in self["calls"] if call["name"] == name)
        return call


def check(*words):
    status, text = run_check(*words, "--format", "json")
    outcome = Outcome(text)
    assert (status, outcome["passed"]) == ((1, False) if outcome.failed else (0, True))
    return outcome
