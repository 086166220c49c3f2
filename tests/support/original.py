"""Writes an out-<pid>.db as sgx-perf (2018) does."""

import sqlite3

END_NS = 9_000
TABLES = f"""
CREATE TABLE general (key, value);
CREATE TABLE event_map (id, name);
CREATE TABLE threads (id, name, start_symbol);
CREATE TABLE ecalls (id, eid, symbol_name, is_private);
CREATE TABLE ocalls (id, eid, symbol_name, symbol_file_name);
CREATE TABLE events (id INTEGER PRIMARY KEY, type, time, involved_thread, other_thread, arg,
    return_value, name, eid, file_name, enclave_start, enclave_end, call_id, call_event, aex_count);
INSERT INTO general VALUES ('version', 1), ('start_time', 100), ('end_time', {END_NS});
INSERT INTO threads VALUES (0, '', NULL), (1, '', 'serve');
INSERT INTO ecalls VALUES (0, 2, 'sgx_sgx_put', 0), (1, 2, 'sgx_get', 1);
INSERT INTO ocalls VALUES (0, 2, 'my_app_ocall_a', './app'), (1, 2, 'my_app_ocall_b', './app');
"""


class Original:
    def __init__(self, path):
        self.path, self.database = path, sqlite3.connect(path, isolation_level=None)
        self.database.executescript("PRAGMA synchronous = OFF;" + TABLES)
        self.event(8, 200, file_name="e.so", enclave_start=4096, enclave_end=12288, return_value=0)

    def event(self, event_type, time, thread=0, **row):
        row = {"type": event_type, "time": time, "involved_thread": thread, "eid": 2, **row}
        statement = f"INSERT INTO events ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
        return self.database.execute(statement, list(row.values())).lastrowid

    def call(self, event_type, index, start, end, parent=None, aex_count=0, **row):
        event = self.event(event_type, start, call_id=index, call_event=parent, **row)
        self.event(
            event_type + 1, end, call_event=event, return_value=0, aex_count=aex_count, **row
        )
        return event
