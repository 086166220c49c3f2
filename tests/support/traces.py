"""Writes synthetic traces from the real schema.

    with TraceBuilder(tmp_path / "trace.db") as trace:       # one process, thread and enclave
        with trace.ecall("ecall_insert", tail_ns=500):       # lasts until its children end
            trace.ocall("ocall_lseek", 800, gap_ns=100)
            trace.ocall("ocall_write", 900, gap_ns=100)
        with trace.repeat(1_000_000):                        # the bulk path, about 1 s a million
            trace.ecall("ecall_add", 2_000, gap_ns=300)
        other = trace.thread(name="worker")
        other.ecall("ecall_get", 5_000, at_ns=40_000)

Each thread has its own clock, which its calls advance. Times given here count from ORIGIN_NS, the
trace's start. A name declares its function on first use; an integer is an index without a name.
"""

import contextlib
import sqlite3

from support.paths import ROOT

SCHEMA = ROOT / "logger" / "collector" / "schema.sql"
ORIGIN_NS = 1_000_000_000
NEVER = object()  # the duration of a call that never returned

WAIT_OCALL = "sgx_thread_wait_untrusted_event_ocall"
SET_OCALL = "sgx_thread_set_untrusted_event_ocall"


class CallBuilder:
    """A written call. As a context manager, it encloses the calls made in its block."""

    def __init__(self, thread, call_id, enclave, start_ns, duration_ns, tail_ns):
        self.thread, self.id, self.enclave = thread, call_id, enclave
        self.start_ns, self.duration_ns, self.tail_ns = start_ns, duration_ns, tail_ns

    def __enter__(self):
        self.thread.stack.append(self)
        self.thread.now_ns = self.start_ns
        return self

    def __exit__(self, *_):
        self.thread.stack.pop()
        if self.duration_ns is NEVER:
            return
        if self.duration_ns is None:
            self.duration_ns = self.thread.now_ns + self.tail_ns - self.start_ns
            self.thread.trace.update("call_records", self.id, duration_ns=self.duration_ns)
        self.thread.now_ns = self.start_ns + self.duration_ns

    def aex(self, *offsets_ns):
        """Timestamp exits at these distances from the call's start, and count them."""
        trace = self.thread.trace
        for offset_ns in offsets_ns:
            time_ns = ORIGIN_NS + self.start_ns + offset_ns
            trace.insert("aex_events", thread_id=self.thread.id, call_id=self.id, time_ns=time_ns)
        trace.update("call_records", self.id, aex_count=len(offsets_ns))
        trace.measurement("aex", "trace")
        return self

    def sync(self, is_wake, tcs_address):
        self.thread.trace.insert(
            "sync_events",
            call_id=self.id,
            time_ns=ORIGIN_NS + self.start_ns,
            is_wake=is_wake,
            tcs_address=tcs_address,
        )
        return self


class ThreadBuilder:
    def __init__(self, trace, thread_id, enclave, now_ns):
        self.trace, self.id, self.enclave, self.now_ns = trace, thread_id, enclave, now_ns
        self.tcs_address = 0x1000 * thread_id
        self.stack = []

    def call(
        self, kind, name, duration_ns=None, *, gap_ns=0, at_ns=None, tail_ns=0, enclave=None, **row
    ):
        """`row` sets other columns of call_records: status, dispatch, site_id, aex_count."""
        parent = self.stack[-1] if self.stack else None
        enclave = enclave or (parent.enclave if parent else self.enclave)
        start_ns = self.now_ns + gap_ns if at_ns is None else at_ns
        length_ns = None if duration_ns is NEVER else duration_ns or 0
        call_id = self.trace.insert(
            "call_records",
            thread_id=self.id,
            enclave_id=enclave.id,
            function_id=enclave.image.function(kind, name),
            parent_id=parent and parent.id,
            start_ns=ORIGIN_NS + start_ns,
            duration_ns=length_ns,
            **{"status": None if duration_ns is NEVER else 0, "dispatch": 0, **row},
        )
        self.now_ns = start_ns + (length_ns or 0)
        return CallBuilder(self, call_id, enclave, start_ns, duration_ns, tail_ns)

    def ecall(self, name, duration_ns=None, **options):
        return self.call("ecall", name, duration_ns, **options)

    def ocall(self, name, duration_ns=None, **options):
        return self.call("ocall", name, duration_ns, **options)

    def sleep(self, duration_ns, **options):
        return self.ocall(WAIT_OCALL, duration_ns, **options).sync(False, self.tcs_address)

    def wake(self, sleeper, duration_ns, **options):
        return self.ocall(SET_OCALL, duration_ns, **options).sync(True, sleeper.tcs_address)

    @contextlib.contextmanager
    def repeat(self, count):
        """The block's calls and their events happen `count` times in all, back to back."""
        database, start_ns = self.trace.database, self.now_ns
        last_id = "SELECT coalesce(max(id), 0) FROM call_records"
        (before,) = database.execute(last_id).fetchone()
        yield
        (last,) = database.execute(last_id).fetchone()
        period_ns = self.now_ns - start_ns
        ids, ns = f"n * {last - before}", f"n * {period_ns}"
        copies = {
            ("call_records", "id"): f"""id + {ids}, thread_id, enclave_id, function_id,
                iif(parent_id > {before}, parent_id + {ids}, parent_id), start_ns + {ns},
                duration_ns, status, dispatch, site_id, aex_count""",
            ("sync_events", "call_id"): f"call_id + {ids}, time_ns + {ns}, is_wake, tcs_address",
            ("aex_events", "call_id"): f"thread_id, call_id + {ids}, time_ns + {ns}",
        }
        for (table, key), columns in copies.items():
            block = f"SELECT * FROM {table} WHERE {key} > {before}"
            if count > 1 and database.execute(block).fetchone():
                database.execute(f"CREATE TEMP TABLE block AS {block}")
                database.execute(
                    f"""WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r LIMIT ?)
                        INSERT INTO {table} SELECT {columns} FROM r CROSS JOIN block""",
                    [count - 1],
                )
                database.execute("DROP TABLE block")
        self.now_ns = start_ns + count * period_ns


class ImageBuilder:
    def __init__(self, trace, image_id):
        self.trace, self.id = trace, image_id
        self.functions = {"ecall": {}, "ocall": {}}

    def function(self, kind, name, **row):
        """The function's id. `row` sets columns of a new one, such as is_private."""
        known = self.functions[kind]
        if name not in known:
            unnamed = isinstance(name, int)
            flags = {"is_private": 0, "is_switchless": 0} if kind == "ecall" else {}
            known[name] = self.trace.insert(
                "functions",
                image_id=self.id,
                kind=kind,
                call_index=name if unnamed else len(known),
                name=None if unnamed else name,
                **{**({} if unnamed else flags), **row},
            )
        return known[name]

    def allow(self, ocall, *ecalls):
        for ecall in ecalls:
            self.trace.insert(
                "allowed_ecalls",
                image_id=self.id,
                ocall_index=self._index("ocall", ocall),
                ecall_index=self._index("ecall", ecall),
            )

    def _index(self, kind, name):
        query = "SELECT call_index FROM functions WHERE id = ?"
        return self.trace.database.execute(query, [self.function(kind, name)]).fetchone()[0]


class EnclaveBuilder:
    def __init__(self, enclave_id, image):
        self.id, self.image = enclave_id, image


class TraceBuilder:
    """Keyword arguments named `row` set columns of the table, as they are (times absolute).

    `ecalls`, `ocalls`, `private` and `image_row` describe the first image, as in `image()`.
    """

    def __init__(self, path, *, finished=True, lost_events=0, mode="simulation", **image_row):
        self.path, self.finished, self.mode = path, finished, mode
        self.database = sqlite3.connect(path)
        self.database.executescript("PRAGMA synchronous = OFF;" + SCHEMA.read_text())
        self.threads, self.images, self.process_count = [], [], 0
        self.meta(
            state="finished" if finished else "recording",
            lost_events=lost_events,
            recorded_at="2025-01-01T00:00:00Z",
            recorder_version="0.1.0",
            clock="monotonic",
            cpu="Synthetic CPU",
            cpu_count=4,
            microcode="0x1",
            kernel="6.1.0",
        )
        self.measurement("aex", None, "not requested")
        self.main_process = self.process()
        self.main_image = self.image(**image_row)
        self.main_enclave = self.enclave()
        self.main = self.thread(name="app")
        self.ecall, self.ocall, self.repeat = self.main.ecall, self.main.ocall, self.main.repeat

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        """Ends the processes where the last thread stopped, and returns the path."""
        if self.finished:
            self.database.execute(
                "UPDATE processes SET end_ns = ?, exit_status = 0 WHERE end_ns IS NULL",
                [ORIGIN_NS + max(thread.now_ns for thread in self.threads)],
            )
        self.database.commit()
        self.database.close()
        return self.path

    def insert(self, table, **row):
        marks = ", ".join("?" * len(row))
        statement = f"INSERT OR REPLACE INTO {table} ({', '.join(row)}) VALUES ({marks})"
        return self.database.execute(statement, list(row.values())).lastrowid

    def update(self, table, row_id, **row):
        changes = ", ".join(f"{column} = ?" for column in row)
        self.database.execute(f"UPDATE {table} SET {changes} WHERE id = ?", [*row.values(), row_id])

    def meta(self, **facts):
        for key, value in facts.items():
            self.insert("meta", key=key, value=value)

    def measurement(self, topic, method, reason=None):
        self.insert("measurements", topic=topic, method=method, reason=reason)

    def process(self, **row):
        """Returns the id. Pids are 100, 200, ..."""
        self.process_count += 1
        defaults = {
            "pid": 100 * self.process_count,
            "executable": "/opt/demo/app",
            "runtime": "stand-in" if self.mode == "stand-in" else "intel",
            "mode": self.mode,
            "start_ns": ORIGIN_NS,
        }
        return self.insert("processes", **{**defaults, **row})

    def image(self, file="/opt/demo/enclave.signed.so", ecalls=(), ocalls=(), private=(), **row):
        """Counts are NULL unless `ecalls` or `ocalls` list the interface, in index order."""
        defaults = {
            "digest": f"digest{len(self.images)}",
            "path": file,
            "ecall_count": len(ecalls) or None,
            "ocall_count": len(ocalls) or None,
        }
        image = ImageBuilder(self, self.insert("images", **{**defaults, **row}))
        self.images.append(image)
        for name in ecalls:
            image.function("ecall", name, **({"is_private": name in private} if private else {}))
        for name in ocalls:
            image.function("ocall", name)
        return image

    def enclave(self, image=None, process=None, **row):
        image = image or self.main_image
        defaults = {"process_id": process or self.main_process, "image_id": image.id, "status": 0}
        return EnclaveBuilder(self.insert("enclaves", **{**defaults, **row}), image)

    def thread(self, process=None, enclave=None, at_ns=0, **row):
        """Tids are 100, 101, ..."""
        defaults = {
            "process_id": process or self.main_process,
            "tid": 100 + len(self.threads),
            "start_ns": ORIGIN_NS + at_ns,
        }
        thread_id = self.insert("threads", **{**defaults, **row})
        self.threads.append(ThreadBuilder(self, thread_id, enclave or self.main_enclave, at_ns))
        return self.threads[-1]

    def site(self, file, line, symbol=None):
        """Returns the id, for a call's `site_id`."""
        (address,) = self.database.execute("SELECT 4096 + count(*) FROM call_sites").fetchone()
        return self.insert(
            "call_sites", module="app", address=address, symbol=symbol, file=file, line=line
        )

    def mark(self, kind, name=None, at_ns=None):
        """`kind` is phase, pause or resume; the time is the main thread's, unless given."""
        time_ns = ORIGIN_NS + (self.main.now_ns if at_ns is None else at_ns)
        self.insert("marks", time_ns=time_ns, kind=kind, name=name)

    def signal(self, number, at_ns, tid=100):
        time_ns = ORIGIN_NS + at_ns
        self.insert(
            "signals", process_id=self.main_process, tid=tid, time_ns=time_ns, number=number
        )
