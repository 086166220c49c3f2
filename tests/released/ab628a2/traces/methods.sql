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
INSERT INTO "call_records" VALUES(1,1,1,1,NULL,309240099039,234558,0,0,1,NULL);
INSERT INTO "call_records" VALUES(2,1,1,3,1,309240131772,4698,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(3,1,1,2,1,309240205433,1820,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(4,1,1,2,1,309240212150,197,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(5,1,1,2,1,309240216799,146,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(6,1,1,2,1,309240221377,116,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(7,1,1,2,1,309240225933,115,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(8,1,1,2,1,309240230479,117,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(9,1,1,2,1,309240235038,115,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(10,1,1,2,1,309240239591,117,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(11,1,1,2,1,309240244156,117,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(12,1,1,2,1,309240248712,116,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(13,1,1,2,1,309240253264,117,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(14,1,1,2,1,309240257814,118,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(15,1,1,2,1,309240266639,183,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(16,1,1,2,1,309240271576,115,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(17,1,1,2,1,309240276968,152,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(18,1,1,2,1,309240281827,114,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(19,1,1,2,1,309240287213,121,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(20,1,1,2,1,309240292553,120,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(21,1,1,2,1,309240297920,120,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(22,1,1,2,1,309240303424,126,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(23,1,1,2,1,309240308760,119,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(24,1,1,2,1,309240319371,139,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(25,1,1,2,1,309240324092,117,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(26,1,1,2,1,309240328755,115,0,0,NULL,NULL);
CREATE TABLE call_sites (
    id      INTEGER PRIMARY KEY,
    module  TEXT NOT NULL,
    address INTEGER NOT NULL, -- of the return address, in the module's file
    symbol  TEXT,
    file    TEXT,
    line    INTEGER,
    UNIQUE (module, address)
);
INSERT INTO "call_sites" VALUES(1,'/opt/demo/block_driver/app',4564,'main','/opt/demo/src/examples/block_driver/app.c',25);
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
INSERT INTO "enclaves" VALUES(1,1,1,28355374088193,0,140146510921728,16777216,1,309236768459,135137,1,309240362626,68900);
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
INSERT INTO "functions" VALUES(1,1,'ecall',0,'ecall_run_requests',0,0);
INSERT INTO "functions" VALUES(2,1,'ocall',0,'ocall_getpid',NULL,NULL);
INSERT INTO "functions" VALUES(3,1,'ocall',1,'sgxperf_methods_attach',NULL,NULL);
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
INSERT INTO "image_regions" VALUES(1,1,3,'code',NULL,0);
INSERT INTO "image_regions" VALUES(1,4,43,'data',NULL,0);
INSERT INTO "image_regions" VALUES(1,47,1024,'heap',NULL,0);
INSERT INTO "image_regions" VALUES(1,1071,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1087,64,'stack',0,0);
INSERT INTO "image_regions" VALUES(1,1151,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1167,1,'tcs',0,0);
INSERT INTO "image_regions" VALUES(1,1168,2,'ssa',0,0);
INSERT INTO "image_regions" VALUES(1,1170,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1186,1,'thread_data',0,0);
INSERT INTO "image_regions" VALUES(1,1187,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1203,64,'stack',1,0);
INSERT INTO "image_regions" VALUES(1,1267,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1283,1,'tcs',1,0);
INSERT INTO "image_regions" VALUES(1,1284,2,'ssa',1,0);
INSERT INTO "image_regions" VALUES(1,1286,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1302,1,'thread_data',1,0);
INSERT INTO "image_regions" VALUES(1,1303,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1319,64,'stack',2,0);
INSERT INTO "image_regions" VALUES(1,1383,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1399,1,'tcs',2,0);
INSERT INTO "image_regions" VALUES(1,1400,2,'ssa',2,0);
INSERT INTO "image_regions" VALUES(1,1402,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1418,1,'thread_data',2,0);
INSERT INTO "image_regions" VALUES(1,1419,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1435,64,'stack',3,0);
INSERT INTO "image_regions" VALUES(1,1499,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1515,1,'tcs',3,0);
INSERT INTO "image_regions" VALUES(1,1516,2,'ssa',3,0);
INSERT INTO "image_regions" VALUES(1,1518,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1534,1,'thread_data',3,0);
INSERT INTO "image_regions" VALUES(1,1535,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1551,64,'stack',4,0);
INSERT INTO "image_regions" VALUES(1,1615,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1631,1,'tcs',4,0);
INSERT INTO "image_regions" VALUES(1,1632,2,'ssa',4,0);
INSERT INTO "image_regions" VALUES(1,1634,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1650,1,'thread_data',4,0);
INSERT INTO "image_regions" VALUES(1,1651,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1667,64,'stack',5,0);
INSERT INTO "image_regions" VALUES(1,1731,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1747,1,'tcs',5,0);
INSERT INTO "image_regions" VALUES(1,1748,2,'ssa',5,0);
INSERT INTO "image_regions" VALUES(1,1750,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1766,1,'thread_data',5,0);
INSERT INTO "image_regions" VALUES(1,1767,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1783,64,'stack',6,0);
INSERT INTO "image_regions" VALUES(1,1847,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1863,1,'tcs',6,0);
INSERT INTO "image_regions" VALUES(1,1864,2,'ssa',6,0);
INSERT INTO "image_regions" VALUES(1,1866,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1882,1,'thread_data',6,0);
INSERT INTO "image_regions" VALUES(1,1883,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1899,64,'stack',7,0);
INSERT INTO "image_regions" VALUES(1,1963,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1979,1,'tcs',7,0);
INSERT INTO "image_regions" VALUES(1,1980,2,'ssa',7,0);
INSERT INTO "image_regions" VALUES(1,1982,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1998,1,'thread_data',7,0);
INSERT INTO "image_regions" VALUES(1,1999,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,2015,64,'stack',8,0);
INSERT INTO "image_regions" VALUES(1,2079,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,2095,1,'tcs',8,0);
INSERT INTO "image_regions" VALUES(1,2096,2,'ssa',8,0);
INSERT INTO "image_regions" VALUES(1,2098,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,2114,1,'thread_data',8,0);
INSERT INTO "image_regions" VALUES(1,2115,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,2131,64,'stack',9,0);
INSERT INTO "image_regions" VALUES(1,2195,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,2211,1,'tcs',9,0);
INSERT INTO "image_regions" VALUES(1,2212,2,'ssa',9,0);
INSERT INTO "image_regions" VALUES(1,2214,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,2230,1,'thread_data',9,0);
INSERT INTO "image_regions" VALUES(1,2231,1865,'padding',NULL,0);
CREATE TABLE image_symbols (
    image_id    INTEGER NOT NULL REFERENCES images,
    first_page  INTEGER NOT NULL,
    page_count  INTEGER NOT NULL,
    name        TEXT NOT NULL,
    other_count INTEGER NOT NULL, -- further symbols on these pages
    PRIMARY KEY (image_id, first_page)
) WITHOUT ROWID;
INSERT INTO "image_symbols" VALUES(1,1,1,'__cyg_profile_func_exit',22);
INSERT INTO "image_symbols" VALUES(1,2,1,'__cyg_profile_func_enter',12);
INSERT INTO "image_symbols" VALUES(1,3,1,'free.part.0',31);
INSERT INTO "image_symbols" VALUES(1,4,1,'g_dyn_entry_table',1);
INSERT INTO "image_symbols" VALUES(1,5,1,'g_ecall_table',0);
INSERT INTO "image_symbols" VALUES(1,6,8,'device',2);
INSERT INTO "image_symbols" VALUES(1,14,33,'slots',9);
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
INSERT INTO "images" VALUES(1,'fnv:9ff9bba27ec5e245','/opt/demo/block_driver/enclave.signed.so','enclave',1,2,10,10,'unbind');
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
INSERT INTO "meta" VALUES('recorded_at','2026-12-29T04:03:42Z');
INSERT INTO "meta" VALUES('recorder_version','0.1.0');
INSERT INTO "meta" VALUES('session','6596-309217807863');
INSERT INTO "meta" VALUES('spool',309229868271);
INSERT INTO "meta" VALUES('state','finished');
CREATE TABLE method_events (
    path_id     INTEGER NOT NULL REFERENCES method_paths,
    start_ns    INTEGER NOT NULL,
    duration_ns INTEGER NOT NULL
);
INSERT INTO "method_events" VALUES(16777226,309240198759,10606);
INSERT INTO "method_events" VALUES(16777225,309240198666,10808);
INSERT INTO "method_events" VALUES(16777224,309240195970,13553);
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
INSERT INTO "method_paths" VALUES(16777218,1,NULL,NULL,1,1,31537,145187,68,0);
INSERT INTO "method_paths" VALUES(16777221,1,16777218,1,NULL,1,78,113650,68,0);
INSERT INTO "method_paths" VALUES(16777222,1,16777221,2,NULL,1,188,113572,461,0);
INSERT INTO "method_paths" VALUES(16777223,1,16777222,3,NULL,12,207,55559,815,0);
INSERT INTO "method_paths" VALUES(16777224,1,16777223,4,NULL,12,2800,55352,815,0);
INSERT INTO "method_paths" VALUES(16777225,1,16777224,5,NULL,12,222,52552,815,0);
INSERT INTO "method_paths" VALUES(16777226,1,16777225,6,NULL,12,48940,52330,815,0);
INSERT INTO "method_paths" VALUES(16777227,1,16777226,NULL,2,12,3390,3390,422,0);
INSERT INTO "method_paths" VALUES(16777228,1,16777222,7,NULL,1,201,57825,428,0);
INSERT INTO "method_paths" VALUES(16777229,1,16777228,8,NULL,12,308,57624,1208,0);
INSERT INTO "method_paths" VALUES(16777230,1,16777229,9,NULL,12,79,50542,815,0);
INSERT INTO "method_paths" VALUES(16777231,1,16777230,5,NULL,12,128,50463,816,0);
INSERT INTO "method_paths" VALUES(16777232,1,16777231,6,NULL,12,48684,50335,815,0);
INSERT INTO "method_paths" VALUES(16777233,1,16777232,NULL,2,12,1651,1651,422,0);
INSERT INTO "method_paths" VALUES(16777234,1,16777229,10,NULL,10,4823,4823,352,0);
INSERT INTO "method_paths" VALUES(16777235,1,16777229,11,NULL,2,1951,1951,71,0);
CREATE TABLE method_trees (
    id           INTEGER PRIMARY KEY,
    thread_id    INTEGER NOT NULL REFERENCES threads,
    clock        TEXT,    -- 'tsc' or 'counter'
    hook_cost_ns INTEGER, -- for each call; NULL if the thread ran no profiled function
    path_limit   INTEGER,
    lost_calls   INTEGER, -- on paths past the limit; their time counts as their caller's own
    lost_events  INTEGER  -- NULL unless single events were asked for
);
INSERT INTO "method_trees" VALUES(1,1,'tsc',68,131072,0,132);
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
INSERT INTO "methods" VALUES(1,1,'/opt/demo/block_driver/enclave.signed.so',5872,'sgx_ecall_run_requests','/opt/demo/block_driver/enclave_t.c',22);
INSERT INTO "methods" VALUES(2,1,'/opt/demo/block_driver/enclave.signed.so',5424,'ecall_run_requests','/opt/demo/src/examples/block_driver/enclave.c',81);
INSERT INTO "methods" VALUES(3,1,'/opt/demo/block_driver/enclave.signed.so',4672,'submit','/opt/demo/src/examples/block_driver/enclave.c',35);
INSERT INTO "methods" VALUES(4,1,'/opt/demo/block_driver/enclave.signed.so',4512,'allocate_request','/opt/demo/src/examples/block_driver/enclave.c',28);
INSERT INTO "methods" VALUES(5,1,'/opt/demo/block_driver/enclave.signed.so',4304,'current_process','/opt/demo/src/examples/block_driver/enclave.c',21);
INSERT INTO "methods" VALUES(6,1,'/opt/demo/block_driver/enclave.signed.so',5984,'ocall_getpid','/opt/demo/block_driver/enclave_t.c',40);
INSERT INTO "methods" VALUES(7,1,'/opt/demo/block_driver/enclave.signed.so',5280,'poll_completions','/opt/demo/src/examples/block_driver/enclave.c',72);
INSERT INTO "methods" VALUES(8,1,'/opt/demo/block_driver/enclave.signed.so',4912,'complete','/opt/demo/src/examples/block_driver/enclave.c',61);
INSERT INTO "methods" VALUES(9,1,'/opt/demo/block_driver/enclave.signed.so',4384,'is_ours','/opt/demo/src/examples/block_driver/enclave.c',56);
INSERT INTO "methods" VALUES(10,1,'/opt/demo/block_driver/enclave.signed.so',4112,'read_block','/opt/demo/src/examples/block_driver/enclave.c',42);
INSERT INTO "methods" VALUES(11,1,'/opt/demo/block_driver/enclave.signed.so',4208,'write_block','/opt/demo/src/examples/block_driver/enclave.c',50);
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
INSERT INTO "processes" VALUES(1,6602,6596,'/opt/demo/block_driver/app','stand-in',NULL,'stand-in',309228577405,309240509104,0,309228654662,7934385);
CREATE TABLE recorder_stalls (
    start_ns    INTEGER NOT NULL,
    duration_ns INTEGER NOT NULL
);
INSERT INTO "recorder_stalls" VALUES(309236914855,38475);
INSERT INTO "recorder_stalls" VALUES(309236960185,80248);
INSERT INTO "recorder_stalls" VALUES(309237042267,55100);
INSERT INTO "recorder_stalls" VALUES(309240432492,55336);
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
INSERT INTO "threads" VALUES(1,1,6602,'app',309228577405,NULL,NULL,NULL);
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
