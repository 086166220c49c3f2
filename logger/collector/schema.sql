-- The trace format. docs/trace-format.md is its manual.
-- Every *_ns moment is on CLOCK_MONOTONIC. What was not measured is NULL.

PRAGMA application_id = 0x53475850; -- "SGXP"
PRAGMA user_version = 1;

-- Facts about the recording and its machine: state ('recording' or 'finished'), lost_events,
-- recorded_at, recorder_version, clock, cpu, cpu_count, microcode, kernel, session, boot_id,
-- pid_namespace, load (other tasks that wanted a CPU when recording began), long_stretch_ns (only
-- where the recorder fills long_stretches and ocall_size_blocks), clock_read_ns (what one reading of
-- the clock costs the logger), epc_bytes (where the machine has an EPC). cpu_count is the CPUs that
-- the first program was started with, of machine_cpu_count.
CREATE TABLE meta (
    key   TEXT PRIMARY KEY,
    value
) WITHOUT ROWID;

-- Optional measurements ('aex', 'paging', ...). `method` says how one was taken; where it is
-- NULL, `reason` says why it was not. meta's TOPIC_requested says whether the user asked for it.
CREATE TABLE measurements (
    topic  TEXT PRIMARY KEY,
    method TEXT,
    reason TEXT
) WITHOUT ROWID;

-- One row per process that used an enclave. A fork or an exec begins a new row.
CREATE TABLE processes (
    id              INTEGER PRIMARY KEY,
    pid             INTEGER NOT NULL,
    parent_pid      INTEGER,
    executable      TEXT,
    runtime         TEXT,    -- 'intel', 'openenclave' or 'stand-in'; else the library's file name
    runtime_version TEXT,
    mode            TEXT,    -- 'hardware', 'simulation' or 'stand-in'
    start_ns        INTEGER NOT NULL, -- when the logger was loaded, or the fork
    end_ns          INTEGER, -- NULL while it runs, and if it was killed or its exit was not seen
    exit_status     INTEGER,
    -- The time that it waited for the recorder to start. NULL if it inherited a running one.
    attach_start_ns    INTEGER,
    attach_duration_ns INTEGER,
    -- Where end_ns is NULL: when it was seen to be gone, and the signal that ended it, if the kernel
    -- told. Earlier traces lack these two.
    killed_ns INTEGER,
    killed_by INTEGER
);

CREATE TABLE threads (
    id            INTEGER PRIMARY KEY,
    process_id    INTEGER NOT NULL REFERENCES processes,
    tid           INTEGER NOT NULL,
    name          TEXT,
    start_ns      INTEGER NOT NULL, -- its creation where that was seen, else its first event
    end_ns        INTEGER,          -- NULL if it lived as long as its process
    creator_tid   INTEGER,          -- its own tid, if the row is for a further stack of a thread
    start_routine TEXT,
    joining_since_ns INTEGER -- if it was in pthread_join at the end. Earlier traces lack this column
);

-- The threads whose earlier calls a rolling recording has dropped, or may have. All calls that were
-- open at start_ns, or began later, are there. Earlier traces lack this table.
CREATE TABLE thread_windows (
    thread_id INTEGER PRIMARY KEY REFERENCES threads,
    start_ns  INTEGER NOT NULL
);

-- An enclave file. Instances with the same content share a row, over all processes.
CREATE TABLE images (
    id          INTEGER PRIMARY KEY,
    digest      TEXT NOT NULL UNIQUE,
    path        TEXT,    -- NULL if loaded from a buffer, or if its creation was not seen
    interface   TEXT,    -- the top EDL's base name, as the generated code spells it
    ecall_count INTEGER,
    ocall_count INTEGER,
    tcs_count   INTEGER, -- thread slots that ecalls can use from the start
    tcs_max     INTEGER, -- the same, with those that EDMM may add in this run
    tcs_policy  TEXT     -- 'bind' or 'unbind'
);

-- What an image was signed with, by the names of its SDK's configuration, as far as the file tells.
-- Earlier traces lack this table.
CREATE TABLE image_settings (
    image_id INTEGER NOT NULL REFERENCES images,
    name     TEXT NOT NULL,
    value    INTEGER NOT NULL,
    PRIMARY KEY (image_id, name)
) WITHOUT ROWID;

-- Every ecall and ocall of an image, called or not. An index outside the interface
-- (call_index >= ecall_count) gets a row when it is called. From 0x7fffff00 on come the calls that
-- a runtime makes without any EDL.
CREATE TABLE functions (
    id            INTEGER PRIMARY KEY,
    image_id      INTEGER NOT NULL REFERENCES images,
    kind          TEXT NOT NULL, -- 'ecall' or 'ocall'
    call_index    INTEGER NOT NULL,
    name          TEXT,          -- the EDL's name; NULL if stripped, or folded with another
    is_private    INTEGER,       -- ecalls only
    is_switchless INTEGER,       -- ecalls only; NULL where the enclave's file does not tell
    UNIQUE (image_id, kind, call_index)
);

-- The allow lists compiled into an image that has its symbols.
CREATE TABLE allowed_ecalls (
    image_id    INTEGER NOT NULL REFERENCES images,
    ocall_index INTEGER NOT NULL,
    ecall_index INTEGER NOT NULL,
    PRIMARY KEY (image_id, ocall_index, ecall_index)
) WITHOUT ROWID;

-- What an image's pages of 4 KiB are for, counted from the enclave's base. The regions do not
-- overlap, and fill the enclave. An image without the SDK's metadata has none.
CREATE TABLE image_regions (
    image_id   INTEGER NOT NULL REFERENCES images,
    first_page INTEGER NOT NULL,
    page_count INTEGER NOT NULL,
    -- 'code', 'data', 'heap', 'stack', 'tcs', 'ssa', 'thread_data', 'reserved', 'guard', 'padding'
    kind       TEXT NOT NULL,
    slot       INTEGER,          -- the thread slot that it belongs to, from 0; NULL for the runtime's own
    is_dynamic INTEGER NOT NULL, -- 1 if EDMM adds its pages only when they are needed
    PRIMARY KEY (image_id, first_page)
) WITHOUT ROWID;

-- Names each page of code and data after the symbol that fills most of it.
CREATE TABLE image_symbols (
    image_id    INTEGER NOT NULL REFERENCES images,
    first_page  INTEGER NOT NULL,
    page_count  INTEGER NOT NULL,
    name        TEXT NOT NULL,
    other_count INTEGER NOT NULL, -- further symbols on these pages
    PRIMARY KEY (image_id, first_page)
) WITHOUT ROWID;

-- One row per attempt to create an enclave, and per called enclave whose creation was not seen.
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

-- One row per place in the program that makes an ecall.
CREATE TABLE call_sites (
    id      INTEGER PRIMARY KEY,
    module  TEXT NOT NULL,
    address INTEGER NOT NULL, -- of the return address, in the module's file
    symbol  TEXT,
    file    TEXT,
    line    INTEGER,
    UNIQUE (module, address)
);

-- One row per call. Within a thread, ids rise with start_ns, so a parent precedes its children.
-- There is no index: it would double the size of a trace.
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

-- The bytes that each ocall marshalled: its arguments and buffers, which the runtime rounds up by
-- at most 15. Read them through the view call_costs. Earlier traces lack this table and the next.
CREATE TABLE ocall_size_blocks (
    id    INTEGER PRIMARY KEY, -- the block of the 128 calls from the id 128 * id on
    width INTEGER NOT NULL,
    -- `width` characters for each of those calls: a number, or blanks. Blanks at the end are cut.
    sizes TEXT NOT NULL
);

-- One row each time that a call went on for 100 µs or more with no other call starting or ending on
-- its thread. Such a stretch is part of the call's own time, never of its children's.
CREATE TABLE long_stretches (
    call_id     INTEGER NOT NULL REFERENCES call_records,
    start_ns    INTEGER NOT NULL,
    duration_ns INTEGER NOT NULL,
    off_cpu_ns  INTEGER, -- for the rest, the thread was running
    -- Why it was off the CPU: 0 it was not; 1 it waited for one; 2 it was blocked; 3 both. Or why
    -- off_cpu_ns is NULL: 4 other stretches could hold that time as well; 5 a seccomp filter.
    cause       INTEGER NOT NULL
);

-- The same for a thread's time outside any call. Such a stretch also ends where the thread starts or
-- joins another, or has created or destroys an enclave. Earlier traces lack this table.
CREATE TABLE host_stretches (
    thread_id   INTEGER NOT NULL REFERENCES threads,
    start_ns    INTEGER NOT NULL,
    duration_ns INTEGER NOT NULL,
    off_cpu_ns  INTEGER,
    cause       INTEGER NOT NULL
);

-- What the runtime's synchronisation ocalls did. A sleep ends when its call does. A wake names
-- the thread slot that it wakes, and may come before that slot's sleep.
CREATE TABLE sync_events (
    call_id    INTEGER NOT NULL REFERENCES call_records,
    time_ns    INTEGER NOT NULL,
    is_wake    INTEGER NOT NULL, -- 0 sleep, 1 wake
    tcs_address INTEGER NOT NULL
);

-- One row per asynchronous exit (AEX) from an enclave, where these are traced.
CREATE TABLE aex_events (
    thread_id INTEGER NOT NULL REFERENCES threads,
    call_id   INTEGER REFERENCES call_records,
    time_ns   INTEGER NOT NULL
);

-- The exits from entries that the runtime makes by itself, and so from no row of call_records: on
-- threads made inside the enclave, on the thread that adds slots with EDMM, and while an enclave is
-- created or destroyed. Earlier traces lack this table.
CREATE TABLE aex_outside_ecalls (
    thread_id INTEGER PRIMARY KEY REFERENCES threads,
    aex_count INTEGER NOT NULL
);

-- Signals delivered to a handler.
CREATE TABLE signals (
    process_id INTEGER NOT NULL REFERENCES processes,
    tid        INTEGER NOT NULL,
    time_ns    INTEGER NOT NULL,
    number     INTEGER NOT NULL
);

-- A thread's last SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP or SIGABRT of each kind. Without
-- `record --stacks`, those that reached a handler are only in `signals`. Earlier traces lack this
-- table and the next.
CREATE TABLE faults (
    process_id INTEGER NOT NULL REFERENCES processes,
    tid        INTEGER NOT NULL,
    time_ns    INTEGER NOT NULL,
    number     INTEGER NOT NULL, -- 0 if the runtime took it without a signal, and the ecall failed
    stack_id   INTEGER REFERENCES stacks, -- as in samples
    PRIMARY KEY (process_id, tid, number)
) WITHOUT ROWID;

-- The ocalls in which the runtime could not start a thread for the enclave's pthread_create.
CREATE TABLE failed_thread_starts (
    call_id INTEGER PRIMARY KEY REFERENCES call_records,
    status  INTEGER NOT NULL -- sgx_status_t
);

-- The rare slow steps of the logger, in which one thread of the program waited for it: a new
-- buffer, a new call site, a new ocall table. They can overlap. Earlier traces lack this table.
CREATE TABLE recorder_stalls (
    start_ns    INTEGER NOT NULL,
    duration_ns INTEGER NOT NULL,
    tid         INTEGER -- of the thread that waited. Earlier traces lack this column
);

-- A phase lasts until the next one. Calls that start and end between a pause and the next
-- resume are not recorded.
CREATE TABLE marks (
    time_ns INTEGER NOT NULL,
    kind    TEXT NOT NULL, -- 'phase', 'pause' or 'resume'
    name    TEXT
);

-- A function of the program, seen by `record --methods` or `record --stacks`.
CREATE TABLE methods (
    id       INTEGER PRIMARY KEY,
    image_id INTEGER REFERENCES images, -- NULL outside an enclave
    module   TEXT NOT NULL,
    address  INTEGER NOT NULL, -- in the module's file; 0 if it is known only as inlined
    name     TEXT,             -- demangled; NULL if the binary is stripped
    file     TEXT,
    line     INTEGER,
    is_unoptimised INTEGER, -- 1 if its code shows that, else NULL. Earlier traces lack this column
    UNIQUE (module, address, image_id, name)
);

-- One row per call tree. A thread has one tree.
CREATE TABLE method_trees (
    id           INTEGER PRIMARY KEY,
    thread_id    INTEGER NOT NULL REFERENCES threads,
    clock        TEXT,    -- 'tsc' or 'counter'
    hook_cost_ns INTEGER, -- for each call; NULL if the thread ran no profiled function
    path_limit   INTEGER,
    lost_calls   INTEGER, -- on paths past the limit; their time counts as their caller's own
    lost_events  INTEGER  -- NULL unless single events were asked for
);

-- One row per call path of a tree: a method, or an ecall or ocall. A parent has a lower id.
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

-- Single calls of methods, recorded with `--method-events`. Their times include the hooks' cost.
CREATE TABLE method_events (
    path_id     INTEGER NOT NULL REFERENCES method_paths,
    start_ns    INTEGER NOT NULL,
    duration_ns INTEGER NOT NULL
);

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

-- The next six tables are filled by `record --stacks`, whose measurement is 'stacks'. Earlier
-- traces lack them.

-- One place in one function: the line that was running, or that made a call.
CREATE TABLE stack_frames (
    id         INTEGER PRIMARY KEY,
    method_id  INTEGER NOT NULL REFERENCES methods,
    file       TEXT,
    line       INTEGER,
    is_inlined INTEGER NOT NULL, -- into the function of the frame before it
    is_pause   INTEGER -- 1 at a PAUSE instruction, which marks a loop that spins; else NULL
);

-- A prefix tree of frames, the outermost first. A stack is named by its innermost row. A parent has
-- a lower id.
CREATE TABLE stacks (
    id        INTEGER PRIMARY KEY,
    parent_id INTEGER REFERENCES stacks,
    frame_id  INTEGER NOT NULL REFERENCES stack_frames
);

-- One row per sample of a running thread. Its stack holds the frames that lie inside its call: an
-- ecall's begin at the enclave's bridge, an ocall's at the host's, and others at the thread's start.
CREATE TABLE samples (
    thread_id INTEGER NOT NULL REFERENCES threads,
    call_id   INTEGER REFERENCES call_records, -- the innermost open call
    time_ns   INTEGER NOT NULL,
    stack_id  INTEGER REFERENCES stacks, -- NULL for a transition, and if it was not measured
    weight_ns INTEGER NOT NULL,          -- the processor time that it stands for
    -- 'enclave', 'host', or 'transition': the runtime's and the logger's code between the two
    side      TEXT NOT NULL,
    -- 'complete'; 'guessed', if a caller was found by searching the stack; 'cut', if outer frames
    -- are missing; or 'not measured', for a reason in stack_gaps
    quality   TEXT NOT NULL
);

-- The enclave's stack at some of the ocalls, from the ecall's bridge to the ocall's proxy.
CREATE TABLE ocall_stacks (
    call_id  INTEGER PRIMARY KEY REFERENCES call_records,
    stack_id INTEGER REFERENCES stacks, -- NULL if it was not measured
    -- How many calls of this ocall it stands for: one in that many was taken. Rare and slow ocalls
    -- are always taken, and have 1.
    weight   INTEGER NOT NULL,
    quality  TEXT NOT NULL -- as in samples
);

-- The processor time of each thread, from when its sampling began until its end or its last sample.
-- What the samples' weights lack of its sum was not sampled. One thread's may exceed its own time:
-- its first sample also stands for threads that ended before they got one.
CREATE TABLE sampled_threads (
    thread_id INTEGER PRIMARY KEY REFERENCES threads,
    cpu_ns    INTEGER NOT NULL
);

-- Why stacks, or their names, are missing.
CREATE TABLE stack_gaps (
    image_id INTEGER REFERENCES images, -- NULL if it concerns the host
    reason   TEXT NOT NULL
);

-- Each stack as text, the outermost function first.
CREATE VIEW stack_paths AS
SELECT innermost.id AS stack_id,
       (WITH RECURSIVE outwards(next_id, path) AS (
            SELECT innermost.id, NULL
            UNION ALL
            SELECT s.parent_id, coalesce(m.name, printf('%s+0x%x', m.module, m.address))
                                || coalesce(';' || path, '')
            FROM outwards
            JOIN stacks s ON s.id = next_id AND coalesce(s.parent_id < s.id, 1)
            JOIN stack_frames f ON f.id = s.frame_id
            JOIN methods m ON m.id = f.method_id)
        SELECT path FROM outwards WHERE next_id IS NULL) AS path
FROM stacks innermost;

-- Each function's samples. total_ns has the functions that it calls, but not its ecalls or ocalls.
CREATE VIEW sample_totals AS
WITH RECURSIVE
    sampled AS (
        SELECT stack_id, count(*) AS samples, sum(weight_ns) AS time_ns FROM samples GROUP BY 1),
    outwards(stack_id, samples, time_ns, id) AS (
        SELECT stack_id, samples, time_ns, stack_id FROM sampled
        UNION ALL
        SELECT stack_id, samples, time_ns, s.parent_id
        FROM outwards JOIN stacks s ON s.id = outwards.id AND s.parent_id < s.id),
    on_stack AS (
        SELECT f.method_id, samples, time_ns, max(s.id = stack_id) AS is_innermost
        FROM outwards JOIN stacks s ON s.id = outwards.id JOIN stack_frames f ON f.id = s.frame_id
        GROUP BY stack_id, f.method_id)
SELECT coalesce(m.name, printf('%s+0x%x', m.module, m.address)) AS name, m.file, m.line,
       sum(samples * is_innermost) AS samples, sum(time_ns * is_innermost) AS own_ns,
       sum(time_ns) AS total_ns, m.image_id, m.id AS method_id
FROM on_stack JOIN methods m ON m.id = on_stack.method_id
GROUP BY m.id;

-- The samples of each source line.
CREATE VIEW sample_lines AS
SELECT coalesce(m.name, printf('%s+0x%x', m.module, m.address)) AS name, f.file, f.line,
       count(*) AS samples, sum(p.weight_ns) AS own_ns, m.image_id, m.id AS method_id
FROM samples p
JOIN stacks s ON s.id = p.stack_id
JOIN stack_frames f ON f.id = s.frame_id
JOIN methods m ON m.id = f.method_id
GROUP BY m.id, f.file, f.line;

-- Each ocall by the stack that made it. calls and total_ns are estimates from the stacks taken.
CREATE VIEW ocall_paths AS
SELECT name, (SELECT path FROM stack_paths p WHERE p.stack_id = made.stack_id) AS path, calls,
       total_ns, function_id, stack_id
FROM (SELECT c.name, c.function_id, o.stack_id, sum(o.weight) AS calls,
             sum(o.weight * c.duration_ns) AS total_ns
      FROM ocall_stacks o JOIN calls c ON c.id = o.call_id
      GROUP BY c.function_id, o.stack_id) made;

-- The enclaves that the kernel's probes saw, including those of other programs.
CREATE TABLE epc_enclaves (
    id         INTEGER PRIMARY KEY,
    seen_ns    INTEGER NOT NULL UNIQUE, -- its creation, unless that was before the recording
    pid        INTEGER,
    address    INTEGER,                    -- of one of its pages
    enclave_id INTEGER REFERENCES enclaves -- NULL if it is another program's
);

-- One row per page evicted from the EPC, or loaded back.
CREATE TABLE page_events (
    time_ns        INTEGER NOT NULL,
    is_page_in     INTEGER NOT NULL,
    epc_enclave_id INTEGER NOT NULL REFERENCES epc_enclaves, -- the page's owner
    address        INTEGER, -- NULL for a SECS, and for another program's page
    tid            INTEGER, -- the thread that did the work; for a page-in, the one that waited
    duration_ns    INTEGER, -- page-ins: from the driver's first try until the page was back
    claimant_id    INTEGER REFERENCES epc_enclaves -- page-outs: who last asked for a free page
);

-- The periods in which libwse.so measures the working set; each lasts until its enclave's next row.
-- Its page faults distort every duration, so such a trace has the measurement 'working_set'.
CREATE TABLE page_windows (
    enclave_id INTEGER NOT NULL REFERENCES enclaves,
    start_ns   INTEGER NOT NULL,
    -- 'start', 'mark', 'period' or 'signal'. After 'end' and 'failure', nothing is measured.
    cause      TEXT NOT NULL,
    reason     TEXT -- of a failure
);

-- One row for the first access to each page in a window.
CREATE TABLE page_touches (
    enclave_id INTEGER NOT NULL REFERENCES enclaves,
    time_ns    INTEGER NOT NULL,
    page       INTEGER NOT NULL -- of 4 KiB, counted from the enclave's base
);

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

-- Each call's marshalled bytes, and the split of its long stretches.
CREATE VIEW call_costs AS
SELECT c.id, c.kind, c.name, c.duration_ns,
       CAST(nullif(trim(substr(b.sizes, c.id % 128 * b.width + 1, b.width)), '') AS INTEGER)
           AS marshalled_bytes,
       s.running_ns, s.waiting_ns, s.blocked_ns, s.waiting_or_blocked_ns, c.function_id, c.thread_id
FROM calls c
LEFT JOIN ocall_size_blocks b ON b.id = c.id / 128
LEFT JOIN (SELECT call_id, sum(duration_ns - off_cpu_ns) AS running_ns,
                  sum(off_cpu_ns * (cause = 1)) AS waiting_ns,
                  sum(off_cpu_ns * (cause = 2)) AS blocked_ns,
                  sum(off_cpu_ns * (cause = 3)) AS waiting_or_blocked_ns
           FROM long_stretches GROUP BY call_id) s ON s.call_id = c.id;
