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
INSERT INTO "call_records" VALUES(1,1,1,1,NULL,12748546129027,38777,0,0,1,NULL);
INSERT INTO "call_records" VALUES(2,1,1,8,1,12748546150662,12824,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(3,1,1,2,NULL,12748546368900,390137,0,0,2,NULL);
INSERT INTO "call_records" VALUES(4,1,1,5,3,12748546376405,3346,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(5,1,1,6,3,12748546384029,17072,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(6,1,1,5,3,12748546410919,802,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(7,1,1,6,3,12748546415948,15650,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(8,1,1,5,3,12748546441356,822,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(9,1,1,6,3,12748546446396,6882,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(10,1,1,5,3,12748546463127,831,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(11,1,1,6,3,12748546468216,6212,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(12,1,1,5,3,12748546484156,842,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(13,1,1,6,3,12748546489256,5780,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(14,1,1,5,3,12748546504645,931,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(15,1,1,6,3,12748546509854,5541,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(16,1,1,5,3,12748546524842,882,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(17,1,1,6,3,12748546529952,6091,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(18,1,1,5,3,12748546543888,882,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(19,1,1,6,3,12748546548997,12981,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(20,1,1,5,3,12748546566366,822,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(21,1,1,6,3,12748546571425,5230,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(22,1,1,5,3,12748546580983,782,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(23,1,1,6,3,12748546586003,1933,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(24,1,1,5,3,12748546593978,871,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(25,1,1,6,3,12748546599097,5911,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(26,1,1,5,3,12748546612703,821,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(27,1,1,6,3,12748546617772,6693,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(28,1,1,5,3,12748546628743,761,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(29,1,1,6,3,12748546633712,1964,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(30,1,1,5,3,12748546641757,832,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(31,1,1,6,3,12748546646786,5501,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(32,1,1,5,3,12748546660091,902,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(33,1,1,6,3,12748546665221,5410,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(34,1,1,5,3,12748546676633,781,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(35,1,1,6,3,12748546681622,6071,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(36,1,1,5,3,12748546695668,842,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(37,1,1,6,3,12748546700788,6131,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(38,1,1,5,3,12748546711217,782,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(39,1,1,6,3,12748546716236,1854,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(40,1,1,5,3,12748546724121,832,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(41,1,1,6,3,12748546729181,5961,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(42,1,1,5,3,12748546743177,811,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(43,1,1,6,3,12748546748227,6181,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(44,1,1,3,NULL,12748546917103,21690,0,0,3,NULL);
INSERT INTO "call_records" VALUES(45,1,1,7,44,12748546926380,7664,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(46,1,1,4,NULL,12748547099053,13122241,0,0,4,NULL);
INSERT INTO "call_records" VALUES(47,1,1,7,46,12748547103972,2645,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(48,1,1,7,46,12748547111656,1623,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(49,1,1,7,46,12748547118018,10870,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(50,1,1,7,46,12748547133677,30137,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(51,1,1,7,46,12748547168613,1673,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(52,1,1,7,46,12748547174894,1543,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(53,1,1,7,46,12748547181026,1533,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(54,1,1,7,46,12748547187168,1332,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(55,1,1,7,46,12748547193079,1432,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(56,1,1,7,46,12748547199140,1333,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(57,1,1,7,46,12748547205061,1433,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(58,1,1,7,46,12748547211092,1393,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(59,1,1,7,46,12748547217064,1312,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(60,1,1,7,46,12748547222964,1343,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(61,1,1,7,46,12748547228916,1302,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(62,1,1,7,46,12748547234797,1332,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(63,1,1,7,46,12748547240708,1322,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(64,1,1,7,46,12748547248843,1733,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(65,1,1,7,46,12748547255175,1332,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(66,1,1,7,46,12748547261206,1583,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(67,1,1,7,46,12748547267388,36398,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(68,1,1,7,46,12748547308575,24996,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(69,1,1,7,46,12748547338240,1393,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(70,1,1,7,46,12748547344271,1413,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(71,1,1,7,46,12748547350283,1573,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(72,1,1,7,46,12748547356514,1533,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(73,1,1,7,46,12748547362666,1463,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(74,1,1,7,46,12748547368757,1373,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(75,1,1,7,46,12748547374759,1412,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(76,1,1,7,46,12748547380750,1493,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(77,1,1,7,46,12748547386831,1573,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(78,1,1,7,46,12748547392993,1513,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(79,1,1,7,46,12748547399134,1303,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(80,1,1,7,46,12748547407550,1903,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(81,1,1,7,46,12748547414042,1583,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(82,1,1,7,46,12748547420194,1432,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(83,1,1,7,46,12748547426295,1623,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(84,1,1,7,46,12748547432547,1383,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(85,1,1,7,46,12748547438889,1513,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(86,1,1,7,46,12748547445030,1493,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(87,1,1,7,46,12748547451132,8646,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(88,1,1,7,46,12748547464497,26730,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(89,1,1,7,46,12748547495875,1613,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(90,1,1,7,46,12748547502107,1763,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(91,1,1,7,46,12748547508529,24987,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(92,1,1,7,46,12748547538204,1513,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(93,1,1,7,46,12748547544306,1362,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(94,1,1,7,46,12748547550277,1363,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(95,1,1,7,46,12748547556218,1393,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(96,1,1,7,46,12748547562209,1313,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(97,1,1,7,46,12748547568100,1383,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(98,1,1,7,46,12748547574062,1282,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(99,1,1,7,46,12748547579962,1373,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(100,1,1,7,46,12748547585924,1312,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(101,1,1,7,46,12748547591845,1232,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(102,1,1,7,46,12748547597696,1823,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(103,1,1,7,46,12748547604228,1553,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(104,1,1,7,46,12748547610370,1562,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(105,1,1,7,46,12748547616631,1643,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(106,1,1,7,46,12748547622923,1353,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(107,1,1,7,46,12748547628904,1593,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(108,1,1,7,46,12748547635206,1463,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(109,1,1,7,46,12748547641267,1383,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(110,1,1,7,46,12748547647259,1673,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(111,1,1,7,46,12748547653560,1714,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(112,1,1,7,46,12748547659962,1533,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(113,1,1,7,46,12748547666094,1402,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(114,1,1,7,46,12748547672145,1573,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(115,1,1,7,46,12748547678387,1453,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(116,1,1,7,46,12748547684388,1513,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(117,1,1,7,46,12748547690509,1553,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(118,1,1,7,46,12748547696661,1413,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(119,1,1,7,46,12748547702682,1623,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(120,1,1,7,46,12748547709014,1403,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(121,1,1,7,46,12748547714985,1423,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(122,1,1,7,46,12748547721026,1503,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(123,1,1,7,46,12748547727108,1343,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(124,1,1,7,46,12748547733099,1633,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(125,1,1,7,46,12748547739421,1513,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(126,1,1,7,46,12748547745592,1534,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(127,1,1,7,46,12748547751784,8486,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(128,1,1,7,46,12748547767534,37910,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(129,1,1,7,46,12748547810153,1483,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(130,1,1,7,46,12748547816235,1272,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(131,1,1,7,46,12748547822086,22542,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(132,1,1,7,46,12748547849277,1673,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(133,1,1,7,46,12748547855528,1463,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(134,1,1,7,46,12748547861590,1563,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(135,1,1,7,46,12748547867781,1703,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(136,1,1,7,46,12748547874173,1633,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(137,1,1,7,46,12748547880445,1453,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(138,1,1,7,46,12748547886587,1743,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(139,1,1,7,46,12748547893028,1413,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(140,1,1,7,46,12748547899070,1513,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(141,1,1,7,46,12748547905151,1433,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(142,1,1,7,46,12748547911142,1463,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(143,1,1,7,46,12748547917184,1472,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(144,1,1,7,46,12748547925580,1823,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(145,1,1,7,46,12748547931992,1542,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(146,1,1,7,46,12748547938183,1553,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(147,1,1,7,46,12748547944415,1623,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(148,1,1,7,46,12748547950716,1323,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(149,1,1,7,46,12748547956658,1552,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(150,1,1,7,46,12748547962890,1382,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(151,1,1,7,46,12748547968921,1663,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(152,1,1,7,46,12748547975172,1864,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(153,1,1,7,46,12748547981654,1533,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(154,1,1,7,46,12748547987836,1573,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(155,1,1,7,46,12748547994078,1603,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(156,1,1,7,46,12748560091131,12944,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(157,1,1,7,46,12748560110948,1843,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(158,1,1,7,46,12748560117440,2274,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(159,1,1,7,46,12748560124313,1552,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(160,1,1,7,46,12748560130534,2114,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(161,1,1,7,46,12748560137297,1533,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(162,1,1,7,46,12748560143469,2023,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(163,1,1,7,46,12748560150211,1032,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(164,1,1,7,46,12748560155852,982,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(165,1,1,7,46,12748560161422,972,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(166,1,1,7,46,12748560167023,981,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(167,1,1,7,46,12748560172553,972,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(168,1,1,7,46,12748560181540,1312,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(169,1,1,7,46,12748560187461,992,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(170,1,1,7,46,12748560193041,982,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(171,1,1,7,46,12748560198532,1122,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(172,1,1,7,46,12748560204332,1062,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(173,1,1,7,46,12748560210043,1072,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(174,1,1,7,46,12748560215734,1062,0,0,NULL,NULL);
CREATE TABLE call_sites (
    id      INTEGER PRIMARY KEY,
    module  TEXT NOT NULL,
    address INTEGER NOT NULL, -- of the return address, in the module's file
    symbol  TEXT,
    file    TEXT,
    line    INTEGER,
    UNIQUE (module, address)
);
INSERT INTO "call_sites" VALUES(1,'/srv/app/app',4770,'main','/src/examples/store/app.c',52);
INSERT INTO "call_sites" VALUES(2,'/srv/app/app',5215,'main','/src/examples/store/app.c',61);
INSERT INTO "call_sites" VALUES(3,'/srv/app/app',5272,'main','/src/examples/store/app.c',65);
INSERT INTO "call_sites" VALUES(4,'/srv/app/app',5307,'main','/src/examples/store/app.c',67);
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
INSERT INTO "enclaves" VALUES(1,1,1,87643102642177,0,139993938919424,16777216,1,12748545156016,367097,1,12748560297938,157300);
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
INSERT INTO "functions" VALUES(1,1,'ecall',0,'ecall_open',0,0);
INSERT INTO "functions" VALUES(2,1,'ecall',1,'ecall_put_batch',0,0);
INSERT INTO "functions" VALUES(3,1,'ecall',2,'ecall_get',0,0);
INSERT INTO "functions" VALUES(4,1,'ecall',3,'ecall_total_balance',0,0);
INSERT INTO "functions" VALUES(5,1,'ocall',0,'ocall_lseek',NULL,NULL);
INSERT INTO "functions" VALUES(6,1,'ocall',1,'ocall_write',NULL,NULL);
INSERT INTO "functions" VALUES(7,1,'ocall',2,'ocall_read_page',NULL,NULL);
INSERT INTO "functions" VALUES(8,1,'ocall',3,'ocall_log',NULL,NULL);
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
INSERT INTO "image_symbols" VALUES(1,1,1,'run_ecall',30);
INSERT INTO "image_symbols" VALUES(1,2,1,'marshal_begin_ecall',22);
INSERT INTO "image_symbols" VALUES(1,3,1,'g_dyn_entry_table',0);
INSERT INTO "image_symbols" VALUES(1,4,1,'g_ecall_table',0);
INSERT INTO "image_symbols" VALUES(1,5,16,'numbers',0);
INSERT INTO "image_symbols" VALUES(1,21,1,'layout',5);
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
INSERT INTO "images" VALUES(1,'fnv:4b69915dce84be29','/srv/app/enclave.signed.so','enclave',4,4,10,10,'unbind');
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
INSERT INTO "meta" VALUES('cpu','AMD EPYC');
INSERT INTO "meta" VALUES('cpu_count',2);
INSERT INTO "meta" VALUES('kernel','6.1.0');
INSERT INTO "meta" VALUES('lost_events',0);
INSERT INTO "meta" VALUES('microcode','0x1000065');
INSERT INTO "meta" VALUES('pid_namespace',4026531836);
INSERT INTO "meta" VALUES('recorded_at','2026-12-25T15:51:24Z');
INSERT INTO "meta" VALUES('recorder_version','0.1.0');
INSERT INTO "meta" VALUES('session','20402-12748485943402');
INSERT INTO "meta" VALUES('spool',12748525966086);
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
INSERT INTO "processes" VALUES(1,20406,20402,'/srv/app/app','stand-in',NULL,'stand-in',12748518067392,12748560595245,0,12748518367544,26442424);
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
INSERT INTO "threads" VALUES(1,1,20406,'app',12748518067392,NULL,NULL,NULL);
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
