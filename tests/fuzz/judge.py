"""What counts as a fault: any exception that leaves these functions."""

import contextlib
import io
import json
import os
import sys
import warnings
from unittest import mock

from sgxperf.commands import main
from sgxperf.errors import InputError


def accepts(read, path):
    """Whether `read` takes the file. If not, it must say why."""
    try:
        read(path)
    except InputError as error:
        assert path.name in str(error), f"the error does not name the file: {error}"
        assert error.hint, f"the error does not say what to try: {error}"
        return False
    return True


def command(*words):
    """Runs sgxperf in this process. Gives its stdout, or None if it refused clearly."""
    out, errors = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True), io.StringIO()
    with (
        mock.patch.object(sys, "argv", ["sgxperf", *map(str, words)]),
        mock.patch.dict(os.environ, SGXPERF_DEBUG="1"),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(errors),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("error", RuntimeWarning)  # numpy's overflows
        warnings.simplefilter("error", UserWarning)
        status = main()
    printed, said = out.buffer.getvalue(), errors.getvalue()
    assert "\x1b" not in said, f"a control character reached stderr: {said!r}"
    if status == 2:
        assert said.count("\n") > 1, f"the error does not say what to try: {said}"
        return None
    if "json" in words or "sarif" in words:
        json.loads(printed, parse_constant=_refuse_constant)
    elif words[0] != "export":
        assert b"\x1b" not in printed, "a control character reached stdout"
    return printed


def gate(*words):
    return command("check", "--allow-incomplete", *words)


def _refuse_constant(name):
    raise AssertionError(f"the JSON holds {name}")
