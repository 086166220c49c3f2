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
INSERT INTO "allowed_ecalls" VALUES(1,0,1);
INSERT INTO "allowed_ecalls" VALUES(1,0,2);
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
INSERT INTO "call_records" VALUES(1,1,1,1,NULL,400353054714,13078678,0,0,1,NULL);
INSERT INTO "call_records" VALUES(2,1,1,5,1,400353176775,8446698,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(3,1,1,2,2,400353216129,8406996,0,0,2,NULL);
INSERT INTO "call_records" VALUES(4,1,1,1,NULL,400366212607,6173519,0,0,1,NULL);
INSERT INTO "call_records" VALUES(5,1,1,3,NULL,400372451076,17802,0,0,3,NULL);
CREATE TABLE call_sites (
    id      INTEGER PRIMARY KEY,
    module  TEXT NOT NULL,
    address INTEGER NOT NULL, -- of the return address, in the module's file
    symbol  TEXT,
    file    TEXT,
    line    INTEGER,
    UNIQUE (module, address)
);
INSERT INTO "call_sites" VALUES(1,'/opt/demo/permissive/app',4823,'main','/opt/demo/src/examples/permissive/app.c',36);
INSERT INTO "call_sites" VALUES(2,'/opt/demo/permissive/app',5557,'ocall_ask_for_pin','/opt/demo/src/examples/permissive/app.c',13);
INSERT INTO "call_sites" VALUES(3,'/opt/demo/permissive/app',4878,'main','/opt/demo/src/examples/permissive/app.c',43);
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
INSERT INTO "enclaves" VALUES(1,1,1,75406740815873,0,140405481930752,16777216,1,400352306671,119085,1,400372540753,173700);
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
INSERT INTO "functions" VALUES(1,1,'ecall',0,'ecall_sign',0,0);
INSERT INTO "functions" VALUES(2,1,'ecall',1,'ecall_enter_pin',0,0);
INSERT INTO "functions" VALUES(3,1,'ecall',2,'ecall_lock',0,0);
INSERT INTO "functions" VALUES(4,1,'ecall',3,'ecall_export_key',0,0);
INSERT INTO "functions" VALUES(5,1,'ocall',0,'ocall_ask_for_pin',NULL,NULL);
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
INSERT INTO "image_regions" VALUES(1,1,1,'code',NULL,0);
INSERT INTO "image_regions" VALUES(1,2,3,'data',NULL,0);
INSERT INTO "image_regions" VALUES(1,5,1024,'heap',NULL,0);
INSERT INTO "image_regions" VALUES(1,1029,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1045,64,'stack',0,0);
INSERT INTO "image_regions" VALUES(1,1109,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1125,1,'tcs',0,0);
INSERT INTO "image_regions" VALUES(1,1126,2,'ssa',0,0);
INSERT INTO "image_regions" VALUES(1,1128,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1144,1,'thread_data',0,0);
INSERT INTO "image_regions" VALUES(1,1145,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1161,64,'stack',1,0);
INSERT INTO "image_regions" VALUES(1,1225,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1241,1,'tcs',1,0);
INSERT INTO "image_regions" VALUES(1,1242,2,'ssa',1,0);
INSERT INTO "image_regions" VALUES(1,1244,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1260,1,'thread_data',1,0);
INSERT INTO "image_regions" VALUES(1,1261,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1277,64,'stack',2,0);
INSERT INTO "image_regions" VALUES(1,1341,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1357,1,'tcs',2,0);
INSERT INTO "image_regions" VALUES(1,1358,2,'ssa',2,0);
INSERT INTO "image_regions" VALUES(1,1360,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1376,1,'thread_data',2,0);
INSERT INTO "image_regions" VALUES(1,1377,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1393,64,'stack',3,0);
INSERT INTO "image_regions" VALUES(1,1457,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1473,1,'tcs',3,0);
INSERT INTO "image_regions" VALUES(1,1474,2,'ssa',3,0);
INSERT INTO "image_regions" VALUES(1,1476,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1492,1,'thread_data',3,0);
INSERT INTO "image_regions" VALUES(1,1493,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1509,64,'stack',4,0);
INSERT INTO "image_regions" VALUES(1,1573,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1589,1,'tcs',4,0);
INSERT INTO "image_regions" VALUES(1,1590,2,'ssa',4,0);
INSERT INTO "image_regions" VALUES(1,1592,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1608,1,'thread_data',4,0);
INSERT INTO "image_regions" VALUES(1,1609,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1625,64,'stack',5,0);
INSERT INTO "image_regions" VALUES(1,1689,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1705,1,'tcs',5,0);
INSERT INTO "image_regions" VALUES(1,1706,2,'ssa',5,0);
INSERT INTO "image_regions" VALUES(1,1708,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1724,1,'thread_data',5,0);
INSERT INTO "image_regions" VALUES(1,1725,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1741,64,'stack',6,0);
INSERT INTO "image_regions" VALUES(1,1805,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1821,1,'tcs',6,0);
INSERT INTO "image_regions" VALUES(1,1822,2,'ssa',6,0);
INSERT INTO "image_regions" VALUES(1,1824,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1840,1,'thread_data',6,0);
INSERT INTO "image_regions" VALUES(1,1841,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1857,64,'stack',7,0);
INSERT INTO "image_regions" VALUES(1,1921,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1937,1,'tcs',7,0);
INSERT INTO "image_regions" VALUES(1,1938,2,'ssa',7,0);
INSERT INTO "image_regions" VALUES(1,1940,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1956,1,'thread_data',7,0);
INSERT INTO "image_regions" VALUES(1,1957,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1973,64,'stack',8,0);
INSERT INTO "image_regions" VALUES(1,2037,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,2053,1,'tcs',8,0);
INSERT INTO "image_regions" VALUES(1,2054,2,'ssa',8,0);
INSERT INTO "image_regions" VALUES(1,2056,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,2072,1,'thread_data',8,0);
INSERT INTO "image_regions" VALUES(1,2073,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,2089,64,'stack',9,0);
INSERT INTO "image_regions" VALUES(1,2153,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,2169,1,'tcs',9,0);
INSERT INTO "image_regions" VALUES(1,2170,2,'ssa',9,0);
INSERT INTO "image_regions" VALUES(1,2172,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,2188,1,'thread_data',9,0);
INSERT INTO "image_regions" VALUES(1,2189,1907,'padding',NULL,0);
CREATE TABLE image_symbols (
    image_id    INTEGER NOT NULL REFERENCES images,
    first_page  INTEGER NOT NULL,
    page_count  INTEGER NOT NULL,
    name        TEXT NOT NULL,
    other_count INTEGER NOT NULL, -- further symbols on these pages
    PRIMARY KEY (image_id, first_page)
) WITHOUT ROWID;
INSERT INTO "image_symbols" VALUES(1,1,1,'run_ecall',41);
INSERT INTO "image_symbols" VALUES(1,2,1,'g_dyn_entry_table',0);
INSERT INTO "image_symbols" VALUES(1,3,1,'g_ecall_table',0);
INSERT INTO "image_symbols" VALUES(1,4,1,'layout',5);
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
INSERT INTO "images" VALUES(1,'fnv:84a19485833260b7','/opt/demo/permissive/enclave.signed.so','enclave',4,1,10,10,'unbind');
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
INSERT INTO "measurements" VALUES('working_set','page faults',NULL);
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
INSERT INTO "meta" VALUES('recorded_at','2026-12-29T04:05:13Z');
INSERT INTO "meta" VALUES('recorder_version','0.1.0');
INSERT INTO "meta" VALUES('session','17555-400339980840');
INSERT INTO "meta" VALUES('spool',400349909001);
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
INSERT INTO "page_touches" VALUES(1,400353121268,1);
INSERT INTO "page_touches" VALUES(1,400353156992,4);
INSERT INTO "page_touches" VALUES(1,400353160628,2188);
INSERT INTO "page_touches" VALUES(1,400353167402,2152);
INSERT INTO "page_touches" VALUES(1,400353171509,3);
INSERT INTO "page_touches" VALUES(1,400353173907,2);
INSERT INTO "page_touches" VALUES(1,400362144031,1);
INSERT INTO "page_touches" VALUES(1,400364207394,1);
INSERT INTO "page_touches" VALUES(1,400366127202,2152);
INSERT INTO "page_touches" VALUES(1,400366130536,2188);
INSERT INTO "page_touches" VALUES(1,400366220083,4);
INSERT INTO "page_touches" VALUES(1,400366223279,3);
INSERT INTO "page_touches" VALUES(1,400366285764,1);
INSERT INTO "page_touches" VALUES(1,400368351387,1);
INSERT INTO "page_touches" VALUES(1,400372052449,1);
INSERT INTO "page_touches" VALUES(1,400372379504,2152);
INSERT INTO "page_touches" VALUES(1,400372383156,2188);
INSERT INTO "page_touches" VALUES(1,400372462796,4);
INSERT INTO "page_touches" VALUES(1,400372466218,3);
CREATE TABLE page_windows (
    enclave_id INTEGER NOT NULL REFERENCES enclaves,
    start_ns   INTEGER NOT NULL,
    -- 'start', 'mark', 'period' or 'signal'. After 'end' and 'failure', nothing is measured.
    cause      TEXT NOT NULL,
    reason     TEXT -- of a failure
);
INSERT INTO "page_windows" VALUES(1,400352749771,'start',NULL);
INSERT INTO "page_windows" VALUES(1,400362107846,'period',NULL);
INSERT INTO "page_windows" VALUES(1,400364194844,'period',NULL);
INSERT INTO "page_windows" VALUES(1,400366266265,'period',NULL);
INSERT INTO "page_windows" VALUES(1,400368339032,'period',NULL);
INSERT INTO "page_windows" VALUES(1,400372029704,'period',NULL);
INSERT INTO "page_windows" VALUES(1,400372670091,'end',NULL);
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
INSERT INTO "processes" VALUES(1,17557,17555,'/opt/demo/permissive/app','stand-in',NULL,'stand-in',400348511282,400372730203,0,400348586486,3597418);
CREATE TABLE recorder_stalls (
    start_ns    INTEGER NOT NULL,
    duration_ns INTEGER NOT NULL
);
INSERT INTO "recorder_stalls" VALUES(400352435469,33258);
INSERT INTO "recorder_stalls" VALUES(400352929855,70905);
INSERT INTO "recorder_stalls" VALUES(400353002503,50332);
INSERT INTO "recorder_stalls" VALUES(400353121430,28839);
INSERT INTO "recorder_stalls" VALUES(400353177628,38273);
INSERT INTO "recorder_stalls" VALUES(400372387069,63751);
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
INSERT INTO "threads" VALUES(1,1,17557,'app',400348511282,NULL,NULL,NULL);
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
