PRAGMA application_id = 1397184592;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE aex_events (
    thread_id INTEGER NOT NULL REFERENCES threads,
    call_id   INTEGER REFERENCES call_records,
    time_ns   INTEGER NOT NULL
);
CREATE TABLE allowed_ecalls (
    image_id    INTEGER NOT NULL REFERENCES images,
    ocall_index INTEGER NOT NULL,
    ecall_index INTEGER NOT NULL,
    PRIMARY KEY (image_id, ocall_index, ecall_index)
) WITHOUT ROWID;
INSERT INTO "allowed_ecalls" VALUES(1,1,3);
INSERT INTO "allowed_ecalls" VALUES(1,2,2);
INSERT INTO "allowed_ecalls" VALUES(1,2,7);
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
INSERT INTO "call_records" VALUES(1,1,1,7,NULL,294793042695,13103,0,0,1,NULL);
INSERT INTO "call_records" VALUES(2,1,1,7,NULL,294794117805,90342,0,0,1,NULL);
INSERT INTO "call_records" VALUES(3,1,1,16,2,294794122316,24972,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(4,1,1,14,2,294794151582,52313,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(5,2,1,6,NULL,294793143147,2127422,0,0,2,NULL);
INSERT INTO "call_records" VALUES(6,2,1,13,5,294793151014,983506,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(7,2,1,13,5,294794138778,47605,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(8,2,1,14,5,294794190609,1074825,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(9,3,1,6,NULL,294793182916,980332,0,0,2,NULL);
INSERT INTO "call_records" VALUES(10,3,1,13,9,294793191749,936565,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(11,3,1,13,9,294794132637,21036,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(12,3,1,14,9,294794157929,1119,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(13,4,1,6,NULL,294793222454,974291,0,0,2,NULL);
INSERT INTO "call_records" VALUES(14,4,1,13,13,294793231316,910291,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(15,4,1,13,13,294794145853,46618,0,0,NULL,NULL);
CREATE TABLE call_sites (
    id      INTEGER PRIMARY KEY,
    module  TEXT NOT NULL,
    address INTEGER NOT NULL, -- of the return address, in the module's file
    symbol  TEXT,
    file    TEXT,
    line    INTEGER,
    UNIQUE (module, address)
);
INSERT INTO "call_sites" VALUES(1,'/opt/demo/scenarios/app',23584,'give_start','/opt/demo/src/tests/logger/programs/scenarios/threads.c',101);
INSERT INTO "call_sites" VALUES(2,'/opt/demo/scenarios/app',23363,'await_start','/opt/demo/src/tests/logger/programs/scenarios/threads.c',93);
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
INSERT INTO "enclaves" VALUES(1,1,1,17489106829313,0,139720820523008,33554432,1,294792586763,134812,NULL,NULL,NULL);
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
INSERT INTO "functions" VALUES(1,1,'ecall',0,'ecall_empty',0,0);
INSERT INTO "functions" VALUES(2,1,'ecall',1,'ecall_add',0,0);
INSERT INTO "functions" VALUES(3,1,'ecall',2,'ecall_tick',0,0);
INSERT INTO "functions" VALUES(4,1,'ecall',3,'ecall_nest',0,0);
INSERT INTO "functions" VALUES(5,1,'ecall',4,'ecall_act',0,0);
INSERT INTO "functions" VALUES(6,1,'ecall',5,'ecall_await_start',0,0);
INSERT INTO "functions" VALUES(7,1,'ecall',6,'ecall_start_when_waiting',0,0);
INSERT INTO "functions" VALUES(8,1,'ecall',7,'ecall_private',1,0);
INSERT INTO "functions" VALUES(9,1,'ocall',0,'ocall_tick',NULL,NULL);
INSERT INTO "functions" VALUES(10,1,'ocall',1,'ocall_nest',NULL,NULL);
INSERT INTO "functions" VALUES(11,1,'ocall',2,'ocall_act',NULL,NULL);
INSERT INTO "functions" VALUES(12,1,'ocall',3,'sgx_oc_cpuidex',NULL,NULL);
INSERT INTO "functions" VALUES(13,1,'ocall',4,'sgx_thread_wait_untrusted_event_ocall',NULL,NULL);
INSERT INTO "functions" VALUES(14,1,'ocall',5,'sgx_thread_set_untrusted_event_ocall',NULL,NULL);
INSERT INTO "functions" VALUES(15,1,'ocall',6,'sgx_thread_setwait_untrusted_events_ocall',NULL,NULL);
INSERT INTO "functions" VALUES(16,1,'ocall',7,'sgx_thread_set_multiple_untrusted_events_ocall',NULL,NULL);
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
INSERT INTO "image_regions" VALUES(1,0,1,'data',NULL,0);
INSERT INTO "image_regions" VALUES(1,1,2,'code',NULL,0);
INSERT INTO "image_regions" VALUES(1,3,3,'data',NULL,0);
INSERT INTO "image_regions" VALUES(1,6,1024,'heap',NULL,0);
INSERT INTO "image_regions" VALUES(1,1030,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1046,256,'stack',0,0);
INSERT INTO "image_regions" VALUES(1,1302,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1318,1,'tcs',0,0);
INSERT INTO "image_regions" VALUES(1,1319,2,'ssa',0,0);
INSERT INTO "image_regions" VALUES(1,1321,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1337,1,'thread_data',0,0);
INSERT INTO "image_regions" VALUES(1,1338,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1354,256,'stack',1,0);
INSERT INTO "image_regions" VALUES(1,1610,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1626,1,'tcs',1,0);
INSERT INTO "image_regions" VALUES(1,1627,2,'ssa',1,0);
INSERT INTO "image_regions" VALUES(1,1629,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1645,1,'thread_data',1,0);
INSERT INTO "image_regions" VALUES(1,1646,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1662,256,'stack',2,0);
INSERT INTO "image_regions" VALUES(1,1918,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1934,1,'tcs',2,0);
INSERT INTO "image_regions" VALUES(1,1935,2,'ssa',2,0);
INSERT INTO "image_regions" VALUES(1,1937,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1953,1,'thread_data',2,0);
INSERT INTO "image_regions" VALUES(1,1954,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1970,256,'stack',3,0);
INSERT INTO "image_regions" VALUES(1,2226,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,2242,1,'tcs',3,0);
INSERT INTO "image_regions" VALUES(1,2243,2,'ssa',3,0);
INSERT INTO "image_regions" VALUES(1,2245,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,2261,1,'thread_data',3,0);
INSERT INTO "image_regions" VALUES(1,2262,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,2278,256,'stack',4,0);
INSERT INTO "image_regions" VALUES(1,2534,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,2550,1,'tcs',4,0);
INSERT INTO "image_regions" VALUES(1,2551,2,'ssa',4,0);
INSERT INTO "image_regions" VALUES(1,2553,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,2569,1,'thread_data',4,0);
INSERT INTO "image_regions" VALUES(1,2570,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,2586,256,'stack',5,0);
INSERT INTO "image_regions" VALUES(1,2842,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,2858,1,'tcs',5,0);
INSERT INTO "image_regions" VALUES(1,2859,2,'ssa',5,0);
INSERT INTO "image_regions" VALUES(1,2861,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,2877,1,'thread_data',5,0);
INSERT INTO "image_regions" VALUES(1,2878,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,2894,256,'stack',6,0);
INSERT INTO "image_regions" VALUES(1,3150,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,3166,1,'tcs',6,0);
INSERT INTO "image_regions" VALUES(1,3167,2,'ssa',6,0);
INSERT INTO "image_regions" VALUES(1,3169,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,3185,1,'thread_data',6,0);
INSERT INTO "image_regions" VALUES(1,3186,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,3202,256,'stack',7,0);
INSERT INTO "image_regions" VALUES(1,3458,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,3474,1,'tcs',7,0);
INSERT INTO "image_regions" VALUES(1,3475,2,'ssa',7,0);
INSERT INTO "image_regions" VALUES(1,3477,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,3493,1,'thread_data',7,0);
INSERT INTO "image_regions" VALUES(1,3494,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,3510,256,'stack',8,0);
INSERT INTO "image_regions" VALUES(1,3766,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,3782,1,'tcs',8,0);
INSERT INTO "image_regions" VALUES(1,3783,2,'ssa',8,0);
INSERT INTO "image_regions" VALUES(1,3785,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,3801,1,'thread_data',8,0);
INSERT INTO "image_regions" VALUES(1,3802,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,3818,256,'stack',9,0);
INSERT INTO "image_regions" VALUES(1,4074,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,4090,1,'tcs',9,0);
INSERT INTO "image_regions" VALUES(1,4091,2,'ssa',9,0);
INSERT INTO "image_regions" VALUES(1,4093,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,4109,1,'thread_data',9,0);
INSERT INTO "image_regions" VALUES(1,4110,4082,'padding',NULL,0);
CREATE TABLE image_symbols (
    image_id    INTEGER NOT NULL REFERENCES images,
    first_page  INTEGER NOT NULL,
    page_count  INTEGER NOT NULL,
    name        TEXT NOT NULL,
    other_count INTEGER NOT NULL, -- further symbols on these pages
    PRIMARY KEY (image_id, first_page)
) WITHOUT ROWID;
INSERT INTO "image_symbols" VALUES(1,1,1,'run_ecall',49);
INSERT INTO "image_symbols" VALUES(1,2,1,'sgx_thread_cond_wait',23);
INSERT INTO "image_symbols" VALUES(1,3,1,'g_dyn_entry_table',0);
INSERT INTO "image_symbols" VALUES(1,4,1,'g_ecall_table',0);
INSERT INTO "image_symbols" VALUES(1,5,1,'layout',8);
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
INSERT INTO "images" VALUES(1,'fnv:84821d0760869335','/opt/demo/scenarios/enclave.signed.so','enclave',8,8,10,10,'unbind');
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
INSERT INTO "measurements" VALUES('aex',NULL,'record with --aex count');
INSERT INTO "measurements" VALUES('paging',NULL,'record with `sudo sgxperf record --paging`');
CREATE TABLE meta (
    key   TEXT PRIMARY KEY,
    value
) WITHOUT ROWID;
INSERT INTO "meta" VALUES('boot_id','00000000-0000-0000-0000-000000000000');
INSERT INTO "meta" VALUES('clock','tsc');
INSERT INTO "meta" VALUES('cpu','Example CPU');
INSERT INTO "meta" VALUES('cpu_count',2);
INSERT INTO "meta" VALUES('kernel','6.1.0');
INSERT INTO "meta" VALUES('load',4);
INSERT INTO "meta" VALUES('lost_events',0);
INSERT INTO "meta" VALUES('microcode','0x1');
INSERT INTO "meta" VALUES('pid_namespace',4026531836);
INSERT INTO "meta" VALUES('recorded_at','2026-12-29T04:03:27Z');
INSERT INTO "meta" VALUES('recorder_version','0.1.0');
INSERT INTO "meta" VALUES('session','4067-294765881968');
INSERT INTO "meta" VALUES('spool',294781348425);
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
INSERT INTO "processes" VALUES(1,4072,4067,'/opt/demo/scenarios/app','stand-in',NULL,'stand-in',294778256177,294795310041,0,294778331751,14076322);
CREATE TABLE recorder_stalls (
    start_ns    INTEGER NOT NULL,
    duration_ns INTEGER NOT NULL
);
INSERT INTO "recorder_stalls" VALUES(294792732744,56565);
INSERT INTO "recorder_stalls" VALUES(294792898169,88098);
INSERT INTO "recorder_stalls" VALUES(294792987522,53292);
INSERT INTO "recorder_stalls" VALUES(294793069494,26716);
INSERT INTO "recorder_stalls" VALUES(294793097423,44760);
INSERT INTO "recorder_stalls" VALUES(294793161974,20039);
INSERT INTO "recorder_stalls" VALUES(294793200477,21002);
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
INSERT INTO "sync_events" VALUES(3,294794123384,1,139720836014080);
INSERT INTO "sync_events" VALUES(3,294794123440,1,139720834752512);
INSERT INTO "sync_events" VALUES(3,294794123462,1,139720833490944);
INSERT INTO "sync_events" VALUES(4,294794152129,1,139720834752512);
INSERT INTO "sync_events" VALUES(6,294793153436,0,139720836014080);
INSERT INTO "sync_events" VALUES(7,294794138809,0,139720836014080);
INSERT INTO "sync_events" VALUES(8,294794190646,1,139720833490944);
INSERT INTO "sync_events" VALUES(10,294793192002,0,139720834752512);
INSERT INTO "sync_events" VALUES(11,294794132695,0,139720834752512);
INSERT INTO "sync_events" VALUES(12,294794157992,1,139720836014080);
INSERT INTO "sync_events" VALUES(14,294793231479,0,139720833490944);
INSERT INTO "sync_events" VALUES(15,294794145887,0,139720833490944);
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
INSERT INTO "threads" VALUES(1,1,4072,'app',294778256177,NULL,NULL,NULL);
INSERT INTO "threads" VALUES(2,1,4078,'app',294792835692,294795271143,4072,'await_start');
INSERT INTO "threads" VALUES(3,1,4079,'app',294792862580,294794163701,4072,'await_start');
INSERT INTO "threads" VALUES(4,1,4080,'app',294792875514,294794196866,4072,'await_start');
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
