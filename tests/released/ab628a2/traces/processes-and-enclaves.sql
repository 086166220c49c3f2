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
INSERT INTO "allowed_ecalls" VALUES(2,0,1);
INSERT INTO "allowed_ecalls" VALUES(2,0,2);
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
INSERT INTO "call_records" VALUES(1,1,1,3,NULL,299795366528,24084,0,0,1,NULL);
INSERT INTO "call_records" VALUES(2,1,1,9,1,299795381615,662,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(3,1,1,9,1,299795386440,23,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(4,1,2,3,NULL,299795695991,19344,0,0,1,NULL);
INSERT INTO "call_records" VALUES(5,1,2,9,4,299795706783,197,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(6,1,2,9,4,299795711165,30,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(7,2,3,3,NULL,299821440064,17212,0,0,2,NULL);
INSERT INTO "call_records" VALUES(8,2,3,9,7,299821452941,240,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(9,2,4,3,NULL,299821548190,16891,0,0,2,NULL);
INSERT INTO "call_records" VALUES(10,2,4,9,9,299821556708,134,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(11,2,4,9,9,299821560952,20,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(12,2,5,3,NULL,299821636958,21931,0,0,2,NULL);
INSERT INTO "call_records" VALUES(13,2,5,9,12,299821646546,38,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(14,2,5,9,12,299821650661,20,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(15,2,5,9,12,299821654767,21,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(16,2,3,3,NULL,299821659105,8410,0,0,2,NULL);
INSERT INTO "call_records" VALUES(17,2,3,9,16,299821663420,31,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(18,2,4,3,NULL,299821667548,12428,0,0,2,NULL);
INSERT INTO "call_records" VALUES(19,2,4,9,18,299821671783,21,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(20,2,4,9,18,299821675892,20,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(21,2,5,3,NULL,299821680009,16486,0,0,2,NULL);
INSERT INTO "call_records" VALUES(22,2,5,9,21,299821684207,20,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(23,2,5,9,21,299821688315,21,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(24,2,5,9,21,299821692418,20,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(25,3,7,17,NULL,299836993134,21727918,0,0,3,NULL);
INSERT INTO "call_records" VALUES(26,3,7,21,25,299837004089,11689966,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(27,3,7,18,26,299837067771,11625505,0,0,4,NULL);
INSERT INTO "call_records" VALUES(28,3,7,17,NULL,299858816581,14881624,0,0,3,NULL);
INSERT INTO "call_records" VALUES(29,3,7,19,NULL,299873813067,4670,0,0,5,NULL);
CREATE TABLE call_sites (
    id      INTEGER PRIMARY KEY,
    module  TEXT NOT NULL,
    address INTEGER NOT NULL, -- of the return address, in the module's file
    symbol  TEXT,
    file    TEXT,
    line    INTEGER,
    UNIQUE (module, address)
);
INSERT INTO "call_sites" VALUES(1,'/opt/demo/scenarios/app',17366,'scenario_enclave_per_request','/opt/demo/src/tests/logger/programs/scenarios/enclaves.c',41);
INSERT INTO "call_sites" VALUES(2,'/opt/demo/scenarios/app',17095,'scenario_every_create_function','/opt/demo/src/tests/logger/programs/scenarios/enclaves.c',28);
INSERT INTO "call_sites" VALUES(3,'/opt/demo/permissive/app',4823,'main','/opt/demo/src/examples/permissive/app.c',36);
INSERT INTO "call_sites" VALUES(4,'/opt/demo/permissive/app',5557,'ocall_ask_for_pin','/opt/demo/src/examples/permissive/app.c',13);
INSERT INTO "call_sites" VALUES(5,'/opt/demo/permissive/app',4878,'main','/opt/demo/src/examples/permissive/app.c',43);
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
INSERT INTO "enclaves" VALUES(1,1,1,21754009354241,0,140076474433536,33554432,1,299794859263,187147,1,299795392127,72200);
INSERT INTO "enclaves" VALUES(2,1,1,21754009354242,0,140076474433536,33554432,1,299795530971,156032,1,299795715511,75300);
INSERT INTO "enclaves" VALUES(3,2,1,21771189223425,0,140262447775744,33554432,2,299820629993,141701,NULL,NULL,NULL);
INSERT INTO "enclaves" VALUES(4,2,1,21771189223426,0,140262414221312,33554432,2,299820832913,117986,NULL,NULL,NULL);
INSERT INTO "enclaves" VALUES(5,2,1,21771189223427,0,140262380666880,33554432,2,299821124094,127538,NULL,NULL,NULL);
INSERT INTO "enclaves" VALUES(6,2,1,NULL,2,NULL,NULL,2,299821269291,3421,NULL,NULL,NULL);
INSERT INTO "enclaves" VALUES(7,3,2,21796959027201,0,139941067620352,16777216,3,299836574790,121933,3,299873847997,64300);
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
INSERT INTO "functions" VALUES(17,2,'ecall',0,'ecall_sign',0,0);
INSERT INTO "functions" VALUES(18,2,'ecall',1,'ecall_enter_pin',0,0);
INSERT INTO "functions" VALUES(19,2,'ecall',2,'ecall_lock',0,0);
INSERT INTO "functions" VALUES(20,2,'ecall',3,'ecall_export_key',0,0);
INSERT INTO "functions" VALUES(21,2,'ocall',0,'ocall_ask_for_pin',NULL,NULL);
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
INSERT INTO "image_regions" VALUES(2,0,1,'data',NULL,0);
INSERT INTO "image_regions" VALUES(2,1,1,'code',NULL,0);
INSERT INTO "image_regions" VALUES(2,2,3,'data',NULL,0);
INSERT INTO "image_regions" VALUES(2,5,1024,'heap',NULL,0);
INSERT INTO "image_regions" VALUES(2,1029,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(2,1045,64,'stack',0,0);
INSERT INTO "image_regions" VALUES(2,1109,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(2,1125,1,'tcs',0,0);
INSERT INTO "image_regions" VALUES(2,1126,2,'ssa',0,0);
INSERT INTO "image_regions" VALUES(2,1128,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(2,1144,1,'thread_data',0,0);
INSERT INTO "image_regions" VALUES(2,1145,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(2,1161,64,'stack',1,0);
INSERT INTO "image_regions" VALUES(2,1225,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(2,1241,1,'tcs',1,0);
INSERT INTO "image_regions" VALUES(2,1242,2,'ssa',1,0);
INSERT INTO "image_regions" VALUES(2,1244,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(2,1260,1,'thread_data',1,0);
INSERT INTO "image_regions" VALUES(2,1261,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(2,1277,64,'stack',2,0);
INSERT INTO "image_regions" VALUES(2,1341,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(2,1357,1,'tcs',2,0);
INSERT INTO "image_regions" VALUES(2,1358,2,'ssa',2,0);
INSERT INTO "image_regions" VALUES(2,1360,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(2,1376,1,'thread_data',2,0);
INSERT INTO "image_regions" VALUES(2,1377,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(2,1393,64,'stack',3,0);
INSERT INTO "image_regions" VALUES(2,1457,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(2,1473,1,'tcs',3,0);
INSERT INTO "image_regions" VALUES(2,1474,2,'ssa',3,0);
INSERT INTO "image_regions" VALUES(2,1476,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(2,1492,1,'thread_data',3,0);
INSERT INTO "image_regions" VALUES(2,1493,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(2,1509,64,'stack',4,0);
INSERT INTO "image_regions" VALUES(2,1573,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(2,1589,1,'tcs',4,0);
INSERT INTO "image_regions" VALUES(2,1590,2,'ssa',4,0);
INSERT INTO "image_regions" VALUES(2,1592,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(2,1608,1,'thread_data',4,0);
INSERT INTO "image_regions" VALUES(2,1609,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(2,1625,64,'stack',5,0);
INSERT INTO "image_regions" VALUES(2,1689,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(2,1705,1,'tcs',5,0);
INSERT INTO "image_regions" VALUES(2,1706,2,'ssa',5,0);
INSERT INTO "image_regions" VALUES(2,1708,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(2,1724,1,'thread_data',5,0);
INSERT INTO "image_regions" VALUES(2,1725,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(2,1741,64,'stack',6,0);
INSERT INTO "image_regions" VALUES(2,1805,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(2,1821,1,'tcs',6,0);
INSERT INTO "image_regions" VALUES(2,1822,2,'ssa',6,0);
INSERT INTO "image_regions" VALUES(2,1824,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(2,1840,1,'thread_data',6,0);
INSERT INTO "image_regions" VALUES(2,1841,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(2,1857,64,'stack',7,0);
INSERT INTO "image_regions" VALUES(2,1921,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(2,1937,1,'tcs',7,0);
INSERT INTO "image_regions" VALUES(2,1938,2,'ssa',7,0);
INSERT INTO "image_regions" VALUES(2,1940,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(2,1956,1,'thread_data',7,0);
INSERT INTO "image_regions" VALUES(2,1957,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(2,1973,64,'stack',8,0);
INSERT INTO "image_regions" VALUES(2,2037,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(2,2053,1,'tcs',8,0);
INSERT INTO "image_regions" VALUES(2,2054,2,'ssa',8,0);
INSERT INTO "image_regions" VALUES(2,2056,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(2,2072,1,'thread_data',8,0);
INSERT INTO "image_regions" VALUES(2,2073,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(2,2089,64,'stack',9,0);
INSERT INTO "image_regions" VALUES(2,2153,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(2,2169,1,'tcs',9,0);
INSERT INTO "image_regions" VALUES(2,2170,2,'ssa',9,0);
INSERT INTO "image_regions" VALUES(2,2172,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(2,2188,1,'thread_data',9,0);
INSERT INTO "image_regions" VALUES(2,2189,1907,'padding',NULL,0);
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
INSERT INTO "image_symbols" VALUES(2,1,1,'run_ecall',41);
INSERT INTO "image_symbols" VALUES(2,2,1,'g_dyn_entry_table',0);
INSERT INTO "image_symbols" VALUES(2,3,1,'g_ecall_table',0);
INSERT INTO "image_symbols" VALUES(2,4,1,'layout',5);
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
INSERT INTO "images" VALUES(2,'fnv:84a19485833260b7','/opt/demo/permissive/enclave.signed.so','enclave',4,1,10,10,'unbind');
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
INSERT INTO "meta" VALUES('recorded_at','2026-12-29T04:03:32Z');
INSERT INTO "meta" VALUES('recorder_version','0.1.0');
INSERT INTO "meta" VALUES('session','5056-299773646958');
INSERT INTO "meta" VALUES('spool',299834045405);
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
INSERT INTO "processes" VALUES(1,5065,5064,'/opt/demo/scenarios/app','stand-in',NULL,'stand-in',299785059722,299795807912,0,299785161626,9457818);
INSERT INTO "processes" VALUES(2,5069,5064,'/opt/demo/scenarios/app','stand-in',NULL,'stand-in',299812671135,299821708752,0,299812755871,7740873);
INSERT INTO "processes" VALUES(3,5075,5064,'/opt/demo/permissive/app','stand-in',NULL,'stand-in',299831339239,299873937160,0,299831402460,5051438);
CREATE TABLE recorder_stalls (
    start_ns    INTEGER NOT NULL,
    duration_ns INTEGER NOT NULL
);
INSERT INTO "recorder_stalls" VALUES(299795062159,59481);
INSERT INTO "recorder_stalls" VALUES(299795129964,142082);
INSERT INTO "recorder_stalls" VALUES(299795274490,89328);
INSERT INTO "recorder_stalls" VALUES(299795465322,33283);
INSERT INTO "recorder_stalls" VALUES(299795695299,205);
INSERT INTO "recorder_stalls" VALUES(299820782770,33919);
INSERT INTO "recorder_stalls" VALUES(299821280721,96590);
INSERT INTO "recorder_stalls" VALUES(299821379079,59405);
INSERT INTO "recorder_stalls" VALUES(299821524985,22321);
INSERT INTO "recorder_stalls" VALUES(299821457835,89782);
INSERT INTO "recorder_stalls" VALUES(299821565543,70980);
INSERT INTO "recorder_stalls" VALUES(299836706542,50497);
INSERT INTO "recorder_stalls" VALUES(299836855149,78896);
INSERT INTO "recorder_stalls" VALUES(299836935796,55252);
INSERT INTO "recorder_stalls" VALUES(299837046326,20965);
INSERT INTO "recorder_stalls" VALUES(299837005194,40979);
INSERT INTO "recorder_stalls" VALUES(299873701859,110274);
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
INSERT INTO "threads" VALUES(1,1,5065,'app',299785059722,NULL,NULL,NULL);
INSERT INTO "threads" VALUES(2,2,5069,'app',299812671135,NULL,NULL,NULL);
INSERT INTO "threads" VALUES(3,3,5075,'app',299831339239,NULL,NULL,NULL);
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
