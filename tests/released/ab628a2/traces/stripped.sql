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
INSERT INTO "call_records" VALUES(1,1,1,1,NULL,301936549042,23390,0,0,1,NULL);
INSERT INTO "call_records" VALUES(2,1,1,8,1,301936561868,6256,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(3,1,1,2,NULL,301936640326,63627,0,0,2,NULL);
INSERT INTO "call_records" VALUES(4,1,1,5,3,301936645651,1628,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(5,1,1,6,3,301936651502,6012,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(6,1,1,5,3,301936663989,393,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(7,1,1,6,3,301936668510,2243,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(8,1,1,5,3,301936677276,293,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(9,1,1,6,3,301936681716,2014,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(10,1,1,5,3,301936690829,284,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(11,1,1,6,3,301936695266,2324,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(12,1,1,3,NULL,301936759809,13399,0,0,3,NULL);
INSERT INTO "call_records" VALUES(13,1,1,7,12,301936766129,2598,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(14,1,1,4,NULL,301936806886,716527,0,0,4,NULL);
INSERT INTO "call_records" VALUES(15,1,1,7,14,301936811269,6744,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(16,1,1,7,14,301936823273,14839,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(17,1,1,7,14,301936842565,539,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(18,1,1,7,14,301936847368,468,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(19,1,1,7,14,301936852076,24603,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(20,1,1,7,14,301936881063,577,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(21,1,1,7,14,301936885896,351,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(22,1,1,7,14,301936890499,467,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(23,1,1,7,14,301936895185,365,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(24,1,1,7,14,301936900499,338,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(25,1,1,7,14,301936905073,311,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(26,1,1,7,14,301936909625,419,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(27,1,1,7,14,301936914288,367,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(28,1,1,7,14,301936918888,362,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(29,1,1,7,14,301936923489,316,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(30,1,1,7,14,301936928037,523,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(31,1,1,7,14,301936932793,338,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(32,1,1,7,14,301936937956,335,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(33,1,1,7,14,301936942547,324,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(34,1,1,7,14,301936947122,386,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(35,1,1,7,14,301936951753,16486,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(36,1,1,7,14,301936972601,363,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(37,1,1,7,14,301936977223,324,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(38,1,1,7,14,301936981794,393,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(39,1,1,7,14,301936986431,365,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(40,1,1,7,14,301936991668,331,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(41,1,1,7,14,301936996293,322,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(42,1,1,7,14,301937000908,318,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(43,1,1,7,14,301937005519,309,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(44,1,1,7,14,301937010110,304,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(45,1,1,7,14,301937014649,308,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(46,1,1,7,14,301937019190,486,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(47,1,1,7,14,301937023896,614,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(48,1,1,7,14,301937029446,370,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(49,1,1,7,14,301937034067,476,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(50,1,1,7,14,301937038792,484,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(51,1,1,7,14,301937043516,548,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(52,1,1,7,14,301937048302,442,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(53,1,1,7,14,301937053012,461,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(54,1,1,7,14,301937057729,423,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(55,1,1,7,14,301937062397,329,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(56,1,1,7,14,301937066961,598,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(57,1,1,7,14,301937071796,493,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(58,1,1,7,14,301937076524,490,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(59,1,1,7,14,301937081318,446,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(60,1,1,7,14,301937086026,417,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(61,1,1,7,14,301937090679,398,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(62,1,1,7,14,301937095315,483,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(63,1,1,7,14,301937100029,34934,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(64,1,1,7,14,301937139996,482,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(65,1,1,7,14,301937144735,346,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(66,1,1,7,14,301937149326,333,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(67,1,1,7,14,301937153901,462,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(68,1,1,7,14,301937158598,326,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(69,1,1,7,14,301937163158,458,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(70,1,1,7,14,301937167848,443,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(71,1,1,7,14,301937172543,312,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(72,1,1,7,14,301937177093,415,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(73,1,1,7,14,301937181742,359,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(74,1,1,7,14,301937186333,412,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(75,1,1,7,14,301937190978,442,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(76,1,1,7,14,301937195652,439,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(77,1,1,7,14,301937200322,431,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(78,1,1,7,14,301937204985,463,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(79,1,1,7,14,301937209746,14570,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(80,1,1,7,14,301937229498,456,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(81,1,1,7,14,301937234200,346,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(82,1,1,7,14,301937238806,518,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(83,1,1,7,14,301937243571,329,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(84,1,1,7,14,301937248138,420,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(85,1,1,7,14,301937252793,469,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(86,1,1,7,14,301937257497,489,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(87,1,1,7,14,301937262223,614,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(88,1,1,7,14,301937267732,427,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(89,1,1,7,14,301937272449,521,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(90,1,1,7,14,301937277259,457,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(91,1,1,7,14,301937281998,500,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(92,1,1,7,14,301937286735,486,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(93,1,1,7,14,301937291457,461,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(94,1,1,7,14,301937296152,336,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(95,1,1,7,14,301937300729,429,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(96,1,1,7,14,301937306055,498,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(97,1,1,7,14,301937310801,324,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(98,1,1,7,14,301937315364,394,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(99,1,1,7,14,301937319991,429,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(100,1,1,7,14,301937324653,457,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(101,1,1,7,14,301937329343,499,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(102,1,1,7,14,301937334080,416,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(103,1,1,7,14,301937338736,405,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(104,1,1,7,14,301937343378,402,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(105,1,1,7,14,301937348010,515,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(106,1,1,7,14,301937352760,442,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(107,1,1,7,14,301937357525,327,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(108,1,1,7,14,301937362108,448,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(109,1,1,7,14,301937366795,485,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(110,1,1,7,14,301937371521,425,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(111,1,1,7,14,301937376180,338,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(112,1,1,7,14,301937381317,343,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(113,1,1,7,14,301937385908,328,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(114,1,1,7,14,301937390475,320,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(115,1,1,7,14,301937395034,348,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(116,1,1,7,14,301937399613,449,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(117,1,1,7,14,301937404295,310,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(118,1,1,7,14,301937408849,305,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(119,1,1,7,14,301937413390,313,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(120,1,1,7,14,301937418528,329,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(121,1,1,7,14,301937423098,311,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(122,1,1,7,14,301937427644,301,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(123,1,1,7,14,301937432177,306,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(124,1,1,7,14,301937436715,329,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(125,1,1,7,14,301937441279,302,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(126,1,1,7,14,301937445860,364,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(127,1,1,7,14,301937450505,475,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(128,1,1,7,14,301937455260,490,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(129,1,1,7,14,301937460034,432,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(130,1,1,7,14,301937464746,568,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(131,1,1,7,14,301937469680,218,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(132,1,1,7,14,301937474218,195,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(133,1,1,7,14,301937478695,164,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(134,1,1,7,14,301937483095,161,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(135,1,1,7,14,301937487493,163,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(136,1,1,7,14,301937492458,183,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(137,1,1,7,14,301937496878,163,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(138,1,1,7,14,301937501276,163,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(139,1,1,7,14,301937505669,163,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(140,1,1,7,14,301937510062,163,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(141,1,1,7,14,301937514501,162,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(142,1,1,7,14,301937518940,160,0,0,NULL,NULL);
CREATE TABLE call_sites (
    id      INTEGER PRIMARY KEY,
    module  TEXT NOT NULL,
    address INTEGER NOT NULL, -- of the return address, in the module's file
    symbol  TEXT,
    file    TEXT,
    line    INTEGER,
    UNIQUE (module, address)
);
INSERT INTO "call_sites" VALUES(1,'/opt/demo/stripped/app',4810,NULL,NULL,NULL);
INSERT INTO "call_sites" VALUES(2,'/opt/demo/stripped/app',5236,NULL,NULL,NULL);
INSERT INTO "call_sites" VALUES(3,'/opt/demo/stripped/app',5293,NULL,NULL,NULL);
INSERT INTO "call_sites" VALUES(4,'/opt/demo/stripped/app',5328,NULL,NULL,NULL);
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
INSERT INTO "enclaves" VALUES(1,1,1,22952305229825,0,139676448980992,16777216,1,301936197535,145753,1,301937611977,56700);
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
INSERT INTO "functions" VALUES(1,1,'ecall',0,NULL,0,0);
INSERT INTO "functions" VALUES(2,1,'ecall',1,NULL,0,0);
INSERT INTO "functions" VALUES(3,1,'ecall',2,NULL,0,0);
INSERT INTO "functions" VALUES(4,1,'ecall',3,NULL,0,0);
INSERT INTO "functions" VALUES(5,1,'ocall',0,NULL,NULL,NULL);
INSERT INTO "functions" VALUES(6,1,'ocall',1,NULL,NULL,NULL);
INSERT INTO "functions" VALUES(7,1,'ocall',2,NULL,NULL,NULL);
INSERT INTO "functions" VALUES(8,1,'ocall',3,NULL,NULL,NULL);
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
INSERT INTO "image_regions" VALUES(1,3,19,'data',NULL,0);
INSERT INTO "image_regions" VALUES(1,22,1024,'heap',NULL,0);
INSERT INTO "image_regions" VALUES(1,1046,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1062,64,'stack',0,0);
INSERT INTO "image_regions" VALUES(1,1126,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1142,1,'tcs',0,0);
INSERT INTO "image_regions" VALUES(1,1143,2,'ssa',0,0);
INSERT INTO "image_regions" VALUES(1,1145,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1161,1,'thread_data',0,0);
INSERT INTO "image_regions" VALUES(1,1162,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1178,64,'stack',1,0);
INSERT INTO "image_regions" VALUES(1,1242,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1258,1,'tcs',1,0);
INSERT INTO "image_regions" VALUES(1,1259,2,'ssa',1,0);
INSERT INTO "image_regions" VALUES(1,1261,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1277,1,'thread_data',1,0);
INSERT INTO "image_regions" VALUES(1,1278,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1294,64,'stack',2,0);
INSERT INTO "image_regions" VALUES(1,1358,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1374,1,'tcs',2,0);
INSERT INTO "image_regions" VALUES(1,1375,2,'ssa',2,0);
INSERT INTO "image_regions" VALUES(1,1377,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1393,1,'thread_data',2,0);
INSERT INTO "image_regions" VALUES(1,1394,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1410,64,'stack',3,0);
INSERT INTO "image_regions" VALUES(1,1474,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1490,1,'tcs',3,0);
INSERT INTO "image_regions" VALUES(1,1491,2,'ssa',3,0);
INSERT INTO "image_regions" VALUES(1,1493,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1509,1,'thread_data',3,0);
INSERT INTO "image_regions" VALUES(1,1510,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1526,64,'stack',4,0);
INSERT INTO "image_regions" VALUES(1,1590,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1606,1,'tcs',4,0);
INSERT INTO "image_regions" VALUES(1,1607,2,'ssa',4,0);
INSERT INTO "image_regions" VALUES(1,1609,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1625,1,'thread_data',4,0);
INSERT INTO "image_regions" VALUES(1,1626,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1642,64,'stack',5,0);
INSERT INTO "image_regions" VALUES(1,1706,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1722,1,'tcs',5,0);
INSERT INTO "image_regions" VALUES(1,1723,2,'ssa',5,0);
INSERT INTO "image_regions" VALUES(1,1725,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1741,1,'thread_data',5,0);
INSERT INTO "image_regions" VALUES(1,1742,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1758,64,'stack',6,0);
INSERT INTO "image_regions" VALUES(1,1822,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1838,1,'tcs',6,0);
INSERT INTO "image_regions" VALUES(1,1839,2,'ssa',6,0);
INSERT INTO "image_regions" VALUES(1,1841,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1857,1,'thread_data',6,0);
INSERT INTO "image_regions" VALUES(1,1858,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1874,64,'stack',7,0);
INSERT INTO "image_regions" VALUES(1,1938,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1954,1,'tcs',7,0);
INSERT INTO "image_regions" VALUES(1,1955,2,'ssa',7,0);
INSERT INTO "image_regions" VALUES(1,1957,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1973,1,'thread_data',7,0);
INSERT INTO "image_regions" VALUES(1,1974,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,1990,64,'stack',8,0);
INSERT INTO "image_regions" VALUES(1,2054,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,2070,1,'tcs',8,0);
INSERT INTO "image_regions" VALUES(1,2071,2,'ssa',8,0);
INSERT INTO "image_regions" VALUES(1,2073,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,2089,1,'thread_data',8,0);
INSERT INTO "image_regions" VALUES(1,2090,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,2106,64,'stack',9,0);
INSERT INTO "image_regions" VALUES(1,2170,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,2186,1,'tcs',9,0);
INSERT INTO "image_regions" VALUES(1,2187,2,'ssa',9,0);
INSERT INTO "image_regions" VALUES(1,2189,16,'guard',NULL,0);
INSERT INTO "image_regions" VALUES(1,2205,1,'thread_data',9,0);
INSERT INTO "image_regions" VALUES(1,2206,1890,'padding',NULL,0);
CREATE TABLE image_symbols (
    image_id    INTEGER NOT NULL REFERENCES images,
    first_page  INTEGER NOT NULL,
    page_count  INTEGER NOT NULL,
    name        TEXT NOT NULL,
    other_count INTEGER NOT NULL, -- further symbols on these pages
    PRIMARY KEY (image_id, first_page)
) WITHOUT ROWID;
INSERT INTO "image_symbols" VALUES(1,1,1,'enclave_entry',0);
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
INSERT INTO "images" VALUES(1,'fnv:ebe5ab760833d1b4','/opt/demo/stripped/enclave.signed.so',NULL,4,4,10,10,'unbind');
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
INSERT INTO "meta" VALUES('recorded_at','2026-12-29T04:03:34Z');
INSERT INTO "meta" VALUES('recorder_version','0.1.0');
INSERT INTO "meta" VALUES('session','5339-301912954457');
INSERT INTO "meta" VALUES('spool',301925298730);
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
INSERT INTO "processes" VALUES(1,5344,5339,'/opt/demo/stripped/app','stand-in',NULL,'stand-in',301922089671,301937686268,0,301922202926,13841009);
CREATE TABLE recorder_stalls (
    start_ns    INTEGER NOT NULL,
    duration_ns INTEGER NOT NULL
);
INSERT INTO "recorder_stalls" VALUES(301936355525,35679);
INSERT INTO "recorder_stalls" VALUES(301936398973,82004);
INSERT INTO "recorder_stalls" VALUES(301936482804,64445);
INSERT INTO "recorder_stalls" VALUES(301936617129,22771);
INSERT INTO "recorder_stalls" VALUES(301936577303,39682);
INSERT INTO "recorder_stalls" VALUES(301936704938,54664);
INSERT INTO "recorder_stalls" VALUES(301936773343,33342);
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
INSERT INTO "threads" VALUES(1,1,5344,'app',301922089671,NULL,NULL,NULL);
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
