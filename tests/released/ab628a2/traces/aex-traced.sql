PRAGMA application_id = 1397184592;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE aex_events (
    thread_id INTEGER NOT NULL REFERENCES threads,
    call_id   INTEGER REFERENCES call_records,
    time_ns   INTEGER NOT NULL
);
INSERT INTO "aex_events" VALUES(1,13,1001851000);
INSERT INTO "aex_events" VALUES(1,13,1001861000);
INSERT INTO "aex_events" VALUES(1,13,1001871000);
INSERT INTO "aex_events" VALUES(1,13,1001881000);
INSERT INTO "aex_events" VALUES(1,13,1001891000);
INSERT INTO "aex_events" VALUES(1,13,1001901000);
INSERT INTO "aex_events" VALUES(1,13,1001911000);
INSERT INTO "aex_events" VALUES(1,13,1001921000);
INSERT INTO "aex_events" VALUES(1,13,1001931000);
INSERT INTO "aex_events" VALUES(1,13,1001941000);
INSERT INTO "aex_events" VALUES(1,13,1001951000);
INSERT INTO "aex_events" VALUES(1,13,1001961000);
INSERT INTO "aex_events" VALUES(1,13,1001971000);
INSERT INTO "aex_events" VALUES(1,13,1001981000);
INSERT INTO "aex_events" VALUES(1,13,1001991000);
INSERT INTO "aex_events" VALUES(1,13,1002001000);
INSERT INTO "aex_events" VALUES(1,13,1002011000);
INSERT INTO "aex_events" VALUES(1,13,1002021000);
INSERT INTO "aex_events" VALUES(1,13,1002031000);
INSERT INTO "aex_events" VALUES(1,13,1002041000);
INSERT INTO "aex_events" VALUES(1,13,1002051000);
INSERT INTO "aex_events" VALUES(1,13,1002061000);
INSERT INTO "aex_events" VALUES(1,13,1002071000);
INSERT INTO "aex_events" VALUES(1,13,1002081000);
INSERT INTO "aex_events" VALUES(1,13,1002091000);
INSERT INTO "aex_events" VALUES(1,13,1002101000);
INSERT INTO "aex_events" VALUES(1,13,1002111000);
INSERT INTO "aex_events" VALUES(1,13,1002121000);
INSERT INTO "aex_events" VALUES(1,13,1002131000);
INSERT INTO "aex_events" VALUES(1,13,1002141000);
INSERT INTO "aex_events" VALUES(1,13,1002151000);
INSERT INTO "aex_events" VALUES(1,13,1002161000);
INSERT INTO "aex_events" VALUES(1,13,1002171000);
INSERT INTO "aex_events" VALUES(1,13,1002181000);
INSERT INTO "aex_events" VALUES(1,13,1002191000);
INSERT INTO "aex_events" VALUES(1,13,1002201000);
INSERT INTO "aex_events" VALUES(1,13,1002211000);
INSERT INTO "aex_events" VALUES(1,13,1002221000);
INSERT INTO "aex_events" VALUES(1,13,1002231000);
INSERT INTO "aex_events" VALUES(1,13,1002241000);
INSERT INTO "aex_events" VALUES(1,13,1002251000);
INSERT INTO "aex_events" VALUES(1,13,1002261000);
INSERT INTO "aex_events" VALUES(1,13,1002271000);
INSERT INTO "aex_events" VALUES(1,13,1002281000);
INSERT INTO "aex_events" VALUES(1,13,1002291000);
INSERT INTO "aex_events" VALUES(1,13,1002301000);
INSERT INTO "aex_events" VALUES(1,13,1002311000);
INSERT INTO "aex_events" VALUES(1,13,1002321000);
INSERT INTO "aex_events" VALUES(1,13,1002331000);
INSERT INTO "aex_events" VALUES(1,13,1002341000);
INSERT INTO "aex_events" VALUES(1,13,1002351000);
INSERT INTO "aex_events" VALUES(1,13,1002361000);
INSERT INTO "aex_events" VALUES(1,13,1002371000);
INSERT INTO "aex_events" VALUES(1,13,1002381000);
INSERT INTO "aex_events" VALUES(1,13,1002391000);
INSERT INTO "aex_events" VALUES(1,13,1002401000);
INSERT INTO "aex_events" VALUES(1,13,1002411000);
INSERT INTO "aex_events" VALUES(1,13,1002421000);
INSERT INTO "aex_events" VALUES(1,13,1002431000);
INSERT INTO "aex_events" VALUES(1,13,1002441000);
CREATE TABLE allowed_ecalls (
    image_id    INTEGER NOT NULL REFERENCES images,
    ocall_index INTEGER NOT NULL,
    ecall_index INTEGER NOT NULL,
    PRIMARY KEY (image_id, ocall_index, ecall_index)
) WITHOUT ROWID;
CREATE TABLE call_records (
    id          INTEGER PRIMARY KEY,
    thread_id   INTEGER NOT NULL REFERENCES threads,
    enclave_id  INTEGER NOT NULL REFERENCES enclaves,
    function_id INTEGER NOT NULL REFERENCES functions,
    parent_id   INTEGER REFERENCES call_records, -- the enclosing call
    start_ns    INTEGER NOT NULL,
    duration_ns INTEGER, -- NULL if the call never returned
    status      INTEGER, -- sgx_status_t
    -- 0 ordinary; 1 switchless, served by a worker; 2 switchless, fell back; 3 switchless, outcome
    -- unknown. A switchless ocall that falls back looks ordinary: only the EDL tells.
    dispatch    INTEGER NOT NULL,
    site_id     INTEGER REFERENCES call_sites,
    aex_count   INTEGER
);
INSERT INTO "call_records" VALUES(1,1,1,1,NULL,1000050000,100000,0,0,NULL,0);
INSERT INTO "call_records" VALUES(2,1,1,1,NULL,1000200000,100000,0,0,NULL,0);
INSERT INTO "call_records" VALUES(3,1,1,1,NULL,1000350000,100000,0,0,NULL,0);
INSERT INTO "call_records" VALUES(4,1,1,1,NULL,1000500000,100000,0,0,NULL,0);
INSERT INTO "call_records" VALUES(5,1,1,1,NULL,1000650000,100000,0,0,NULL,0);
INSERT INTO "call_records" VALUES(6,1,1,1,NULL,1000800000,100000,0,0,NULL,0);
INSERT INTO "call_records" VALUES(7,1,1,1,NULL,1000950000,100000,0,0,NULL,0);
INSERT INTO "call_records" VALUES(8,1,1,1,NULL,1001100000,100000,0,0,NULL,0);
INSERT INTO "call_records" VALUES(9,1,1,1,NULL,1001250000,100000,0,0,NULL,0);
INSERT INTO "call_records" VALUES(10,1,1,1,NULL,1001400000,100000,0,0,NULL,0);
INSERT INTO "call_records" VALUES(11,1,1,1,NULL,1001550000,100000,0,0,NULL,0);
INSERT INTO "call_records" VALUES(12,1,1,1,NULL,1001700000,100000,0,0,NULL,0);
INSERT INTO "call_records" VALUES(13,1,1,1,NULL,1001850000,3000000,0,0,NULL,60);
CREATE TABLE call_sites (
    id      INTEGER PRIMARY KEY,
    module  TEXT NOT NULL,
    address INTEGER NOT NULL, -- of the return address, in the module's file
    symbol  TEXT,
    file    TEXT,
    line    INTEGER,
    UNIQUE (module, address)
);
CREATE TABLE enclaves (
    id               INTEGER PRIMARY KEY,
    process_id       INTEGER NOT NULL REFERENCES processes,
    image_id         INTEGER NOT NULL REFERENCES images,
    sgx_id           INTEGER, -- sgx_enclave_id_t
    status           INTEGER, -- of the create function
    base_address     INTEGER,
    size_bytes       INTEGER,
    create_thread_id INTEGER REFERENCES threads,
    create_start_ns  INTEGER,
    create_duration_ns  INTEGER,
    destroy_thread_id   INTEGER REFERENCES threads,
    destroy_start_ns    INTEGER,
    destroy_duration_ns INTEGER
);
INSERT INTO "enclaves" VALUES(1,1,1,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE epc_enclaves (
    id         INTEGER PRIMARY KEY,
    seen_ns    INTEGER NOT NULL UNIQUE, -- its creation, unless that was before the recording
    pid        INTEGER,
    address    INTEGER,                    -- of one of its pages
    enclave_id INTEGER REFERENCES enclaves -- NULL if it is another program's
);
CREATE TABLE functions (
    id            INTEGER PRIMARY KEY,
    image_id      INTEGER NOT NULL REFERENCES images,
    kind          TEXT NOT NULL, -- 'ecall' or 'ocall'
    call_index    INTEGER NOT NULL,
    name          TEXT,          -- the EDL's name; NULL if the binary is stripped
    is_private    INTEGER,       -- ecalls only
    is_switchless INTEGER,       -- ecalls only
    UNIQUE (image_id, kind, call_index)
);
INSERT INTO "functions" VALUES(1,1,'ecall',0,'ecall_work',0,0);
CREATE TABLE image_regions (
    image_id   INTEGER NOT NULL REFERENCES images,
    first_page INTEGER NOT NULL,
    page_count INTEGER NOT NULL,
    -- 'code', 'data', 'heap', 'stack', 'tcs', 'ssa', 'thread_data', 'reserved', 'guard', 'padding'
    kind       TEXT NOT NULL,
    slot       INTEGER,          -- the thread slot that it belongs to, from 0
    is_dynamic INTEGER NOT NULL, -- 1 if EDMM adds its pages only when they are needed
    PRIMARY KEY (image_id, first_page)
) WITHOUT ROWID;
CREATE TABLE image_symbols (
    image_id    INTEGER NOT NULL REFERENCES images,
    first_page  INTEGER NOT NULL,
    page_count  INTEGER NOT NULL,
    name        TEXT NOT NULL,
    other_count INTEGER NOT NULL, -- further symbols on these pages
    PRIMARY KEY (image_id, first_page)
) WITHOUT ROWID;
CREATE TABLE images (
    id          INTEGER PRIMARY KEY,
    digest      TEXT NOT NULL UNIQUE,
    path        TEXT,    -- NULL if loaded from a buffer, or if its creation was not seen
    interface   TEXT,    -- the top EDL's base name, as the generated code spells it
    ecall_count INTEGER,
    ocall_count INTEGER,
    tcs_count   INTEGER, -- thread slots that exist from the start
    tcs_max     INTEGER, -- the same, with those that EDMM may add
    tcs_policy  TEXT     -- 'bind' or 'unbind'
);
INSERT INTO "images" VALUES(1,'digest0','/opt/demo/enclave.signed.so',NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE marks (
    time_ns INTEGER NOT NULL,
    kind    TEXT NOT NULL, -- 'phase', 'pause' or 'resume'
    name    TEXT
);
CREATE TABLE measurements (
    topic  TEXT PRIMARY KEY,
    method TEXT,
    reason TEXT
) WITHOUT ROWID;
INSERT INTO "measurements" VALUES('aex','trace',NULL);
CREATE TABLE meta (
    key   TEXT PRIMARY KEY,
    value
) WITHOUT ROWID;
INSERT INTO "meta" VALUES('clock','monotonic');
INSERT INTO "meta" VALUES('cpu','Example CPU');
INSERT INTO "meta" VALUES('cpu_count',4);
INSERT INTO "meta" VALUES('kernel','6.1.0');
INSERT INTO "meta" VALUES('lost_events',0);
INSERT INTO "meta" VALUES('microcode','0x1');
INSERT INTO "meta" VALUES('recorded_at','2025-01-01T00:00:00Z');
INSERT INTO "meta" VALUES('recorder_version','0.1.0');
INSERT INTO "meta" VALUES('state','finished');
CREATE TABLE method_events (
    path_id     INTEGER NOT NULL REFERENCES method_paths,
    start_ns    INTEGER NOT NULL,
    duration_ns INTEGER NOT NULL
);
CREATE TABLE method_paths (
    id           INTEGER PRIMARY KEY,
    tree_id      INTEGER NOT NULL REFERENCES method_trees,
    parent_id    INTEGER REFERENCES method_paths,
    method_id    INTEGER REFERENCES methods,
    function_id  INTEGER REFERENCES functions,
    calls        INTEGER NOT NULL,
    own_ns       INTEGER NOT NULL,
    total_ns     INTEGER NOT NULL, -- with all the paths below it
    hooks_ns     INTEGER NOT NULL, -- the hooks' cost, which was taken out of own_ns
    is_recursive INTEGER NOT NULL  -- the same function is open further up
);
CREATE TABLE method_trees (
    id           INTEGER PRIMARY KEY,
    thread_id    INTEGER NOT NULL REFERENCES threads,
    clock        TEXT,    -- 'tsc' or 'counter'
    hook_cost_ns INTEGER, -- for each call; NULL if the thread ran no profiled function
    path_limit   INTEGER,
    lost_calls   INTEGER, -- on paths past the limit; their time counts as their caller's own
    lost_events  INTEGER  -- NULL unless single events were asked for
);
CREATE TABLE methods (
    id       INTEGER PRIMARY KEY,
    image_id INTEGER REFERENCES images, -- NULL outside an enclave
    module   TEXT NOT NULL,
    address  INTEGER NOT NULL, -- in the module's file
    name     TEXT,             -- demangled; NULL if the binary is stripped
    file     TEXT,
    line     INTEGER,
    UNIQUE (module, address, image_id, name)
);
CREATE TABLE page_events (
    time_ns        INTEGER NOT NULL,
    is_page_in     INTEGER NOT NULL,
    epc_enclave_id INTEGER NOT NULL REFERENCES epc_enclaves, -- the page's owner
    address        INTEGER, -- NULL for a SECS, and for another program's page
    tid            INTEGER, -- the thread that did the work; for a page-in, the one that waited
    duration_ns    INTEGER, -- page-ins: from the driver's first try until the page was back
    claimant_id    INTEGER REFERENCES epc_enclaves -- page-outs: who last asked for a free page
);
CREATE TABLE page_touches (
    enclave_id INTEGER NOT NULL REFERENCES enclaves,
    time_ns    INTEGER NOT NULL,
    page       INTEGER NOT NULL -- of 4 KiB, counted from the enclave's base
);
CREATE TABLE page_windows (
    enclave_id INTEGER NOT NULL REFERENCES enclaves,
    start_ns   INTEGER NOT NULL,
    -- 'start', 'mark', 'period' or 'signal'. After 'end' and 'failure', nothing is measured.
    cause      TEXT NOT NULL,
    reason     TEXT -- of a failure
);
CREATE TABLE processes (
    id              INTEGER PRIMARY KEY,
    pid             INTEGER NOT NULL,
    parent_pid      INTEGER,
    executable      TEXT,
    runtime         TEXT,    -- 'intel' or 'stand-in'; else the library's file name
    runtime_version TEXT,
    mode            TEXT,    -- 'hardware', 'simulation' or 'stand-in'
    start_ns        INTEGER NOT NULL, -- when the logger was loaded, or the fork
    end_ns          INTEGER, -- NULL while it runs, and if it was killed or replaced by exec
    exit_status     INTEGER,
    -- The time that it waited for the recorder to start. NULL if it inherited a running one.
    attach_start_ns    INTEGER,
    attach_duration_ns INTEGER
);
INSERT INTO "processes" VALUES(1,100,NULL,'/opt/demo/app','intel',NULL,'hardware',1000000000,1004850000,0,NULL,NULL);
CREATE TABLE recorder_stalls (
    start_ns    INTEGER NOT NULL,
    duration_ns INTEGER NOT NULL
);
CREATE TABLE signals (
    process_id INTEGER NOT NULL REFERENCES processes,
    tid        INTEGER NOT NULL,
    time_ns    INTEGER NOT NULL,
    number     INTEGER NOT NULL
);
CREATE TABLE sync_events (
    call_id    INTEGER NOT NULL REFERENCES call_records,
    time_ns    INTEGER NOT NULL,
    is_wake    INTEGER NOT NULL, -- 0 sleep, 1 wake
    tcs_address INTEGER NOT NULL
);
CREATE TABLE threads (
    id            INTEGER PRIMARY KEY,
    process_id    INTEGER NOT NULL REFERENCES processes,
    tid           INTEGER NOT NULL,
    name          TEXT,
    start_ns      INTEGER NOT NULL, -- its creation where that was seen, else its first event
    end_ns        INTEGER,          -- NULL if it lived as long as its process
    creator_tid   INTEGER,
    start_routine TEXT
);
INSERT INTO "threads" VALUES(1,1,100,'app',1000000000,NULL,NULL,NULL);
CREATE VIEW method_totals AS
SELECT coalesce(m.name, printf('%s+0x%x', m.module, m.address)) AS name, m.file, m.line, p.pid,
       t.tid, sum(c.calls) AS calls, sum(c.own_ns) AS own_ns,
       sum(c.total_ns * (1 - c.is_recursive)) AS total_ns, m.image_id, c.method_id, r.thread_id
FROM method_paths c
JOIN methods m ON m.id = c.method_id
JOIN method_trees r ON r.id = c.tree_id
JOIN threads t ON t.id = r.thread_id
JOIN processes p ON p.id = t.process_id
GROUP BY c.method_id, r.thread_id;
CREATE VIEW calls AS
SELECT c.id, f.kind, coalesce(f.name, f.kind || '#' || f.call_index) AS name, p.pid, t.tid,
       c.enclave_id, c.parent_id, c.start_ns, c.duration_ns, c.status, c.aex_count,
       f.call_index, c.function_id, c.thread_id,
       CASE c.dispatch WHEN 0 THEN 'ordinary' WHEN 1 THEN 'served' WHEN 2 THEN 'fallback'
                       ELSE 'switchless' END AS dispatch,
       s.file AS site_file, s.line AS site_line
FROM call_records c
CROSS JOIN functions f ON f.id = c.function_id
CROSS JOIN threads t ON t.id = c.thread_id
CROSS JOIN processes p ON p.id = t.process_id
LEFT JOIN call_sites s ON s.id = c.site_id;
COMMIT;
