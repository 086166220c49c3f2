"""Writes the tables of `record --stacks` into a synthetic trace, and reads profiles back.

A stack is written from the outermost frame in, as `main:10 helper+:20 memcpy`: a number is the line
in FILE, `+` marks an inlined frame, and a name without a line has no debug information.
"""

import sgxperf as api
from support.paths import sgxperf
from support.traces import ORIGIN_NS

FILE = "/src/enclave.c"
TICK_NS = 4_000_000


class StackWriter:
    def __init__(self, trace, files=()):
        """`files` has the source files of the functions that are not in FILE."""
        self.trace, self.files, self._ids = trace, dict(files), {}
        trace.measurement("stacks", "timer")

    def _row(self, table, **row):
        key = table, *row.items()
        if key not in self._ids:
            extra = {"address": len(self._ids)} if table == "methods" else {}
            self._ids[key] = self.trace.insert(table, **row, **extra)
        return self._ids[key]

    def stack(self, frames, side="enclave"):
        """`frames` is such a text, or a list of its words."""
        stack_id = None
        for word in frames.split() if isinstance(frames, str) else frames:
            name, _, line = (
                word.rpartition(":") if word[-1].isdigit() and ":" in word else (word, "", "")
            )
            is_inlined, name = name.endswith("+"), name.removesuffix("+")
            file = self.files.get(name, FILE) if line else None
            method_id = self._row(
                "methods",
                image_id=self.trace.main_image.id if side == "enclave" else None,
                module="/opt/demo/enclave.signed.so" if side == "enclave" else "/opt/demo/app",
                name=None if name == "?" else name,
                file=file,
                line=file and 1,
            )
            place = {"file": file, "line": int(line) if line else None, "is_inlined": is_inlined}
            frame_id = self._row("stack_frames", method_id=method_id, **place)
            stack_id = self._row("stacks", parent_id=stack_id, frame_id=frame_id)
        return stack_id

    def samples(self, call, frames, count=1, *, side="enclave", quality="complete", at_ns=None):
        """Without a call, they are the main thread's."""
        row = {
            "thread_id": (call.thread if call else self.trace.main).id,
            "call_id": call and call.id,
            "time_ns": ORIGIN_NS + (call.start_ns if at_ns is None and call else at_ns or 0),
            "stack_id": self.stack(frames, side),
            "weight_ns": TICK_NS,
            "side": side,
            "quality": quality,
        }
        statement = f"INSERT INTO samples ({', '.join(row)}) VALUES (?, ?, ?, ?, ?, ?, ?)"
        self.trace.database.executemany(statement, [list(row.values())] * count)

    def taken(self, ocall, frames, weight=1, quality="complete"):
        row = {"call_id": ocall.id, "stack_id": self.stack(frames), "weight": weight}
        self.trace.insert("ocall_stacks", **row, quality=quality)
        return ocall


def stack_profile(path, **selection):
    with api.open(path) as opened:
        return opened.stacks(api.Selection(**selection))


def folded(path, *flags):
    lines = sgxperf("export", path, "--format", "folded", *flags).stdout.splitlines()
    stacks = {stack: int(ns) for stack, _, ns in (line.rpartition(" ") for line in lines)}
    assert len(stacks) == len(lines)
    return stacks


def own_times(profile):
    """By names such as `[ecall_a] ecall_a helper [ocall_b]`."""
    return {
        " ".join(f"[{f.name}]" if f.is_call else f.name for f in path.frames): path.figures.own_ns
        for path in profile.paths
        if path.figures.own_ns
    }
