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
INSERT INTO "call_records" VALUES(1,1,1,1,NULL,292876971814,23220,0,0,1,NULL);
INSERT INTO "call_records" VALUES(2,1,1,8,1,292876984754,6001,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(3,1,1,2,NULL,292877068302,249712,0,0,2,NULL);
INSERT INTO "call_records" VALUES(4,1,1,5,3,292877073704,1517,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(5,1,1,6,3,292877079381,5937,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(6,1,1,5,3,292877091956,431,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(7,1,1,6,3,292877096484,2157,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(8,1,1,5,3,292877104803,295,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(9,1,1,6,3,292877109192,2977,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(10,1,1,5,3,292877119104,275,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(11,1,1,6,3,292877123471,2250,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(12,1,1,5,3,292877132607,272,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(13,1,1,6,3,292877136971,2094,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(14,1,1,5,3,292877146004,272,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(15,1,1,6,3,292877150370,2172,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(16,1,1,5,3,292877159403,263,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(17,1,1,6,3,292877163806,2338,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(18,1,1,5,3,292877172296,273,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(19,1,1,6,3,292877176670,2356,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(20,1,1,5,3,292877183223,150,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(21,1,1,6,3,292877187472,1970,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(22,1,1,5,3,292877193625,158,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(23,1,1,6,3,292877197880,516,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(24,1,1,5,3,292877203364,164,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(25,1,1,6,3,292877207625,2307,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(26,1,1,5,3,292877216145,295,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(27,1,1,6,3,292877220530,2333,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(28,1,1,5,3,292877227068,162,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(29,1,1,6,3,292877231325,404,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(30,1,1,5,3,292877236531,159,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(31,1,1,6,3,292877240795,2022,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(32,1,1,5,3,292877249419,305,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(33,1,1,6,3,292877253811,2024,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(34,1,1,5,3,292877260934,163,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(35,1,1,6,3,292877265198,2417,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(36,1,1,5,3,292877273755,289,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(37,1,1,6,3,292877278138,2445,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(38,1,1,5,3,292877284783,158,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(39,1,1,6,3,292877289037,401,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(40,1,1,5,3,292877294379,161,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(41,1,1,6,3,292877298638,2156,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(42,1,1,5,3,292877307022,283,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(43,1,1,6,3,292877311408,2271,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(44,1,1,3,NULL,292877363095,19359,0,0,3,NULL);
INSERT INTO "call_records" VALUES(45,1,1,7,44,292877372394,5590,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(46,1,1,4,NULL,292877419651,729173,0,0,4,NULL);
INSERT INTO "call_records" VALUES(47,1,1,7,46,292877423989,788,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(48,1,1,7,46,292877429180,478,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(49,1,1,7,46,292877434017,6671,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(50,1,1,7,46,292877445026,15338,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(51,1,1,7,46,292877464741,523,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(52,1,1,7,46,292877469491,457,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(53,1,1,7,46,292877474226,627,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(54,1,1,7,46,292877479137,465,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(55,1,1,7,46,292877483846,461,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(56,1,1,7,46,292877488521,465,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(57,1,1,7,46,292877493203,424,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(58,1,1,7,46,292877497838,458,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(59,1,1,7,46,292877502503,503,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(60,1,1,7,46,292877507217,442,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(61,1,1,7,46,292877511903,473,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(62,1,1,7,46,292877516602,400,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(63,1,1,7,46,292877521215,430,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(64,1,1,7,46,292877526827,404,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(65,1,1,7,46,292877531446,430,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(66,1,1,7,46,292877536080,478,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(67,1,1,7,46,292877540769,4817,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(68,1,1,7,46,292877549899,19201,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(69,1,1,7,46,292877573456,459,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(70,1,1,7,46,292877578124,480,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(71,1,1,7,46,292877582822,347,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(72,1,1,7,46,292877587429,451,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(73,1,1,7,46,292877592095,453,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(74,1,1,7,46,292877596757,459,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(75,1,1,7,46,292877601423,570,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(76,1,1,7,46,292877606202,452,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(77,1,1,7,46,292877610860,423,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(78,1,1,7,46,292877615483,516,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(79,1,1,7,46,292877620215,337,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(80,1,1,7,46,292877625440,445,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(81,1,1,7,46,292877630105,543,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(82,1,1,7,46,292877634857,427,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(83,1,1,7,46,292877639492,426,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(84,1,1,7,46,292877644133,567,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(85,1,1,7,46,292877648906,457,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(86,1,1,7,46,292877653572,434,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(87,1,1,7,46,292877658219,4781,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(88,1,1,7,46,292877667307,14829,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(89,1,1,7,46,292877686512,499,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(90,1,1,7,46,292877691220,480,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(91,1,1,7,46,292877696024,16153,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(92,1,1,7,46,292877716566,554,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(93,1,1,7,46,292877721349,360,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(94,1,1,7,46,292877725938,425,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(95,1,1,7,46,292877730577,363,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(96,1,1,7,46,292877735155,331,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(97,1,1,7,46,292877739709,310,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(98,1,1,7,46,292877744243,396,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(99,1,1,7,46,292877748847,478,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(100,1,1,7,46,292877753531,558,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(101,1,1,7,46,292877758297,483,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(102,1,1,7,46,292877762993,434,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(103,1,1,7,46,292877778251,542,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(104,1,1,7,46,292877783048,464,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(105,1,1,7,46,292877788106,425,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(106,1,1,7,46,292877792737,442,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(107,1,1,7,46,292877797395,454,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(108,1,1,7,46,292877802126,421,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(109,1,1,7,46,292877806781,447,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(110,1,1,7,46,292877811429,521,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(111,1,1,7,46,292877816234,567,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(112,1,1,7,46,292877821094,421,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(113,1,1,7,46,292877825748,425,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(114,1,1,7,46,292877830446,392,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(115,1,1,7,46,292877835070,451,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(116,1,1,7,46,292877839725,421,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(117,1,1,7,46,292877844351,427,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(118,1,1,7,46,292877848986,382,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(119,1,1,7,46,292877853582,415,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(120,1,1,7,46,292877858248,417,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(121,1,1,7,46,292877862899,646,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(122,1,1,7,46,292877867761,437,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(123,1,1,7,46,292877872403,410,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(124,1,1,7,46,292877877018,518,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(125,1,1,7,46,292877881775,487,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(126,1,1,7,46,292877886483,594,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(127,1,1,7,46,292877891286,4966,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(128,1,1,7,46,292877901355,16639,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(129,1,1,7,46,292877922366,482,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(130,1,1,7,46,292877927076,501,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(131,1,1,7,46,292877931784,15260,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(132,1,1,7,46,292877951425,372,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(133,1,1,7,46,292877956006,338,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(134,1,1,7,46,292877960553,420,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(135,1,1,7,46,292877965180,328,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(136,1,1,7,46,292877969763,411,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(137,1,1,7,46,292877974496,485,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(138,1,1,7,46,292877979186,385,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(139,1,1,7,46,292877983829,421,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(140,1,1,7,46,292877988483,466,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(141,1,1,7,46,292877993154,431,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(142,1,1,7,46,292877997784,422,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(143,1,1,7,46,292878002410,399,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(144,1,1,7,46,292878007709,432,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(145,1,1,7,46,292878012344,426,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(146,1,1,7,46,292878016971,314,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(147,1,1,7,46,292878021489,328,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(148,1,1,7,46,292878026021,317,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(149,1,1,7,46,292878030537,351,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(150,1,1,7,46,292878035087,428,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(151,1,1,7,46,292878039713,445,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(152,1,1,7,46,292878044361,534,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(153,1,1,7,46,292878049164,336,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(154,1,1,7,46,292878053728,302,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(155,1,1,7,46,292878058231,405,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(156,1,1,7,46,292878062844,442,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(157,1,1,7,46,292878067487,443,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(158,1,1,7,46,292878072132,429,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(159,1,1,7,46,292878076761,415,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(160,1,1,7,46,292878081377,396,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(161,1,1,7,46,292878085973,523,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(162,1,1,7,46,292878090699,564,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(163,1,1,7,46,292878095591,202,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(164,1,1,7,46,292878100024,181,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(165,1,1,7,46,292878104410,156,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(166,1,1,7,46,292878108742,156,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(167,1,1,7,46,292878113097,157,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(168,1,1,7,46,292878118189,169,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(169,1,1,7,46,292878122583,156,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(170,1,1,7,46,292878126944,155,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(171,1,1,7,46,292878131297,156,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(172,1,1,7,46,292878135656,156,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(173,1,1,7,46,292878140031,154,0,0,NULL,NULL);
INSERT INTO "call_records" VALUES(174,1,1,7,46,292878144405,155,0,0,NULL,NULL);
CREATE TABLE call_sites (
    id      INTEGER PRIMARY KEY,
    module  TEXT NOT NULL,
    address INTEGER NOT NULL, -- of the return address, in the module's file
    symbol  TEXT,
    file    TEXT,
    line    INTEGER,
    UNIQUE (module, address)
);
INSERT INTO "call_sites" VALUES(1,'/opt/demo/store/app',4810,'main','/opt/demo/src/examples/store/app.c',52);
INSERT INTO "call_sites" VALUES(2,'/opt/demo/store/app',5236,'main','/opt/demo/src/examples/store/app.c',61);
INSERT INTO "call_sites" VALUES(3,'/opt/demo/store/app',5293,'main','/opt/demo/src/examples/store/app.c',65);
INSERT INTO "call_sites" VALUES(4,'/opt/demo/store/app',5328,'main','/opt/demo/src/examples/store/app.c',67);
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
INSERT INTO "enclaves" VALUES(1,1,1,16084652523521,0,139627472093184,16777216,1,292876608303,135307,1,292878252979,54200);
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
INSERT INTO "images" VALUES(1,'fnv:8997dd618027a77f','/opt/demo/store/enclave.signed.so','enclave',4,4,10,10,'unbind');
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
INSERT INTO "meta" VALUES('recorded_at','2026-12-29T04:03:25Z');
INSERT INTO "meta" VALUES('recorder_version','0.1.0');
INSERT INTO "meta" VALUES('session','3725-292847063867');
INSERT INTO "meta" VALUES('spool',292865111789);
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
INSERT INTO "processes" VALUES(1,3745,3725,'/opt/demo/store/app','stand-in',NULL,'stand-in',292861845030,292878323366,0,292861949006,14469619);
CREATE TABLE recorder_stalls (
    start_ns    INTEGER NOT NULL,
    duration_ns INTEGER NOT NULL
);
INSERT INTO "recorder_stalls" VALUES(292876755661,60117);
INSERT INTO "recorder_stalls" VALUES(292876823079,85327);
INSERT INTO "recorder_stalls" VALUES(292876910420,59370);
INSERT INTO "recorder_stalls" VALUES(292877044803,23101);
INSERT INTO "recorder_stalls" VALUES(292877003933,40619);
INSERT INTO "recorder_stalls" VALUES(292877319164,43705);
INSERT INTO "recorder_stalls" VALUES(292877383259,36201);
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
INSERT INTO "threads" VALUES(1,1,3745,'app',292861845030,NULL,NULL,NULL);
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
