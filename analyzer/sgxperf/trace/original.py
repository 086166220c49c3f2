"""Converts an out-<pid>.db of sgx-perf (2018) to today's format."""

import contextlib
import re
import sqlite3
from pathlib import Path

from sgxperf.errors import InputError
from sgxperf.native import native_file
from sgxperf.runtimes.intel.own_calls import SDK_BRIDGE
from sgxperf.trace.database import STEPS_BETWEEN_SIGNAL_CHECKS, Damage, connect, has_table, uri

_TABLES = ["general", "event_map", "events", "threads", "ecalls", "ocalls"]

# Its event types.
SIGNAL, THREAD_START, THREAD_END, THREAD_NAME, CREATE, DESTROY = 1, 3, 5, 6, 8, 9
PAGE_OUT, PAGE_IN, ECALL, ECALL_RETURN, OCALL, OCALL_RETURN = 11, 12, 14, 15, 16, 17
WAIT, SET, AEX = 18, 19, 20


# Thread ids gain 1, and stand in for the thread slot's address, which it did not record.
# Its rows are not in time order, so calls are numbered anew. A reference that leads nowhere
# becomes 0, which the reader reports.
_EVENTS = f"""
CREATE TEMP TABLE numbers (event INTEGER PRIMARY KEY, id INTEGER);
INSERT INTO numbers SELECT id, row_number() OVER (ORDER BY time, id)
FROM old.events WHERE type IN ({ECALL}, {OCALL}) ORDER BY id;

-- At exit it invents a successful return for each open call.
CREATE TEMP TABLE returns (event INTEGER PRIMARY KEY, time, status, aex_count);
INSERT OR IGNORE INTO returns
SELECT call_event, time, return_value, iif(type = {ECALL_RETURN}, aex_count, NULL) FROM old.events
WHERE type IN ({ECALL_RETURN}, {OCALL_RETURN}) AND call_event IS NOT NULL
  AND time IS NOT (SELECT end_ns FROM processes);

-- It writes 0 where counting was off.
INSERT INTO measurements SELECT 'aex', method, iif(method IS NULL, 'sgx-perf counted none', NULL)
FROM (SELECT CASE WHEN EXISTS (SELECT 1 FROM old.events WHERE type = {AEX}) THEN 'trace'
                  WHEN EXISTS (SELECT 1 FROM returns WHERE aex_count > 0) THEN 'count' END method);

INSERT OR IGNORE INTO functions (image_id, kind, call_index)
SELECT DISTINCT n.image_id, iif(e.type = {ECALL}, 'ecall', 'ocall'), e.call_id
FROM old.events e CROSS JOIN enclaves n ON n.sgx_id = e.eid WHERE e.type IN ({ECALL}, {OCALL});

INSERT INTO call_records
SELECT own.id, e.involved_thread + 1, n.id, f.id,
       iif(e.call_event IS NULL, NULL, coalesce(parent.id, 0)), e.time, r.time - e.time, r.status,
       0, NULL,
       iif((SELECT method FROM measurements WHERE topic = 'aex') IS NULL, NULL, r.aex_count)
FROM numbers own
CROSS JOIN old.events e ON e.id = own.event
LEFT JOIN enclaves n ON n.sgx_id = e.eid
LEFT JOIN functions f ON f.image_id = n.image_id AND f.call_index = e.call_id
                     AND f.kind = iif(e.type = {ECALL}, 'ecall', 'ocall')
LEFT JOIN numbers parent ON parent.event = e.call_event
LEFT JOIN returns r ON r.event = e.id
ORDER BY own.id;

INSERT INTO sync_events
SELECT coalesce(call.id, 0), e.time, e.type = {SET}, wait.involved_thread + 1
FROM old.events e
CROSS JOIN old.events wait ON wait.id = iif(e.type = {SET}, e.arg, e.id) AND wait.type = {WAIT}
LEFT JOIN numbers call ON call.event = e.call_event
WHERE e.type IN ({WAIT}, {SET});

INSERT INTO aex_events SELECT e.involved_thread + 1, call.id, e.time
FROM old.events e LEFT JOIN numbers call ON call.event = e.call_event WHERE e.type = {AEX};

INSERT INTO signals SELECT 1, involved_thread, time, arg FROM rare WHERE type = {SIGNAL};
"""

# Its paging events do not say which thread waited, for how long, or who needed the room.
_PAGING = f"""
INSERT INTO epc_enclaves SELECT id, id, NULL, base_address, id FROM enclaves;
INSERT INTO page_events
SELECT e.time, e.type = {PAGE_IN}, n.id, nullif(e.arg, 0), NULL, NULL, NULL
FROM old.events e CROSS JOIN enclaves n ON n.sgx_id = e.eid WHERE e.type IN ({PAGE_OUT}, {PAGE_IN});

INSERT INTO measurements
SELECT 'paging', method, iif(method IS NULL, 'sgx-perf recorded none', NULL)
FROM (SELECT iif(EXISTS (SELECT 1 FROM page_events), 'sgx-perf', NULL) method);
"""

_RARE_EVENTS = f"""
CREATE TEMP TABLE rare AS SELECT * FROM old.events WHERE type < {PAGE_OUT};
CREATE INDEX rare_by_thread ON rare (type, involved_thread);
CREATE INDEX rare_by_other_thread ON rare (type, other_thread);
CREATE INDEX rare_by_enclave ON rare (type, eid);
CREATE INDEX enclaves_by_sgx_id ON enclaves (sgx_id);
"""

_THREADS = f"""
INSERT INTO threads (id, process_id, tid, name, start_ns, end_ns, creator_tid, start_routine)
SELECT t.id + 1, 1, t.id,
       coalesce(nullif(t.name, ''), (SELECT name FROM rare WHERE type = {THREAD_NAME}
                                     AND other_thread = t.id ORDER BY time DESC)),
       coalesce((SELECT min(time) FROM rare WHERE type = {THREAD_START} AND involved_thread = t.id),
                (SELECT start_ns FROM processes)),
       (SELECT max(time) FROM rare WHERE type = {THREAD_END} AND involved_thread = t.id),
       (SELECT nullif(other_thread, t.id) FROM rare
        WHERE type = {THREAD_START} AND involved_thread = t.id),
       nullif(t.start_symbol, '')
FROM old.threads t"""

# It notes when a creation or destruction ended, not how long it took. From SDK 2.5 on it misreads
# the range, which then comes out empty.
_ENCLAVE = f"""
INSERT INTO enclaves
SELECT NULL, 1, :image_id, :eid, c.return_value,
       iif(c.enclave_end > c.enclave_start, c.enclave_start, NULL),
       iif(c.enclave_end > c.enclave_start, c.enclave_end - c.enclave_start, NULL),
       c.involved_thread + 1, c.time, NULL, d.involved_thread + 1, d.time, NULL
FROM (SELECT 1)
LEFT JOIN rare c ON c.type = {CREATE} AND c.eid = :eid
LEFT JOIN rare d ON d.type = {DESTROY} AND d.eid = :eid
ORDER BY c.return_value, d.return_value LIMIT 1"""


def recognises(connection: sqlite3.Connection) -> bool:
    return all(has_table(connection, name) for name in _TABLES)


def convert(path: Path, source: Path, target: Path) -> Path:
    """`path` is the name that the user knows `source` by."""
    with contextlib.closing(connect(target, "mode=rwc")) as database:
        # Python handles a signal only while Python code runs.
        database.set_progress_handler(lambda: 0, STEPS_BETWEEN_SIGNAL_CHECKS)
        database.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        database.executescript(native_file("schema.sql").read_text(encoding="utf-8"))
        database.execute("ATTACH ? AS old", [uri(source)])
        general = dict(database.execute("SELECT key, value FROM old.general"))
        if not {"version", "start_time", "end_time"} <= general.keys():
            raise Damage("sgx-perf did not finish writing it")
        if general["version"] != 1:
            raise InputError(
                f"{path}: only version 1 of sgx-perf's format can be read",
                "Record the program again with `sgxperf record -- ./app`.",
            )
        database.executescript(_RARE_EVENTS)
        query = f"SELECT DISTINCT eid FROM old.events WHERE type IN ({CREATE}, {ECALL}, {OCALL})"
        eids = [eid for (eid,) in database.execute(query)]
        if not all(isinstance(eid, int) for eid in eids):
            raise Damage("an event has an impossible eid")
        _add_process(database, path, general, eids)
        database.execute(_THREADS)
        _add_enclaves(database, eids)
        database.executescript(_EVENTS + _PAGING)
    return target


def _add_process(
    database: sqlite3.Connection, path: Path, general: dict[str, object], eids: list[int]
) -> None:
    # In simulation mode the upper half of an enclave id is the pid.
    simulated_pid = max(eids, default=0) >> 32
    named = re.search(r"out-(\d{1,9})\.db", path.name)
    pid = simulated_pid or (int(named[1]) if named else 0)
    mode = "simulation" if simulated_pid else "hardware" if any(eids) else None
    database.execute(
        """INSERT INTO processes (id, pid, executable, runtime, mode, start_ns, end_ns)
           VALUES (1, ?, (SELECT nullif(symbol_file_name, '') FROM old.ocalls),
                   'intel', ?, ?, ?)""",
        [pid, mode, general["start_time"], general["end_time"]],
    )
    database.executescript(
        """INSERT INTO meta VALUES ('state', 'finished'), ('clock', 'CLOCK_MONOTONIC_RAW'),
                                    ('recorder_version', 'sgx-perf (2018)');
            INSERT INTO measurements VALUES
                ('allow_lists', NULL, 'sgx-perf does not record them')"""
    )


def _add_enclaves(database: sqlite3.Connection, eids: list[int]) -> None:
    """It has no digest: the same file name and the same ecalls make one image."""
    image_ids: dict[object, int] = {}
    for eid in eids:
        (file,) = database.execute(
            f"SELECT max(CAST(file_name AS TEXT)) FROM rare WHERE type = {CREATE} AND eid = ?",
            [eid],
        ).fetchone()
        symbol = "id, coalesce(CAST(symbol_name AS TEXT), '')"
        where = "WHERE eid = ? ORDER BY id"
        ecalls = tuple(
            database.execute(f"SELECT {symbol}, is_private FROM old.ecalls {where}", [eid])
        )
        ocalls = database.execute(f"SELECT {symbol} FROM old.ocalls {where}", [eid]).fetchall()
        image_id = image_ids.setdefault((file or eid, ecalls), len(image_ids) + 1)
        prefix = bridge_prefix([name for _, name in ocalls if name], file or "")
        database.execute(
            """INSERT INTO images (id, digest, path, interface, ecall_count, ocall_count)
               VALUES (?, ?, ?, ?, nullif(?, 0), nullif(?, 0)) ON CONFLICT (id) DO UPDATE
               SET interface = coalesce(interface, excluded.interface),
                   ocall_count = coalesce(ocall_count, excluded.ocall_count)""",
            [image_id, f"sgx-perf-{image_id}", file, prefix, len(ecalls), len(ocalls)],
        )
        functions = [("ecall", i, name.removeprefix("sgx_"), flag) for i, name, flag in ecalls]
        bridge = f"{prefix}_" if prefix else ""
        functions += [("ocall", i, name.removeprefix(bridge), None) for i, name in ocalls]
        database.executemany(
            "INSERT OR IGNORE INTO functions VALUES (NULL, ?, ?, ?, nullif(?, ''), ?, NULL)",
            [(image_id, *function) for function in functions],
        )
        database.execute(_ENCLAVE, {"image_id": image_id, "eid": eid})


def bridge_prefix(symbols: list[str], enclave_file: str) -> str | None:
    """The EDL's base name in `<base>_<ocall>`. Both parts may hold underscores, so without one of
    the SDK's own ocalls this is a guess, which an EDL corrects."""
    for symbol in symbols:
        if known := SDK_BRIDGE.fullmatch(symbol):
            return known[1]
    first = symbols[0] if symbols else ""
    candidates = [
        first[:end]
        for end in range(1, len(first) - 1)
        if first[end] == "_" and all(symbol.startswith(first[: end + 1]) for symbol in symbols)
    ]
    stem = re.sub(r"\W", "_", enclave_file.rpartition("/")[2].partition(".")[0]).lower()
    likely = [prefix for prefix in candidates if first[len(prefix) :].startswith("_ocall")]
    likely += [
        prefix for prefix in candidates if prefix.lower() in (stem, stem.removeprefix("lib"))
    ]
    return next(iter(likely + candidates), None)
