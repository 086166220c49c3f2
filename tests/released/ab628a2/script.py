"""A user's script on all that `sgxperf` and `sgxperf.edl` export. It prints script-output.txt."""

import dataclasses
import hashlib
from pathlib import Path

import sgxperf
from sgxperf import Call, InputError, Selection, TraceFile
from sgxperf.edl import Function, Interface, Location, Parameter, load_interface

CALL = """id kind name pid tid enclave_id parent_id duration_ns status aex_count dispatch offset_ns
    depth thread_name enclave_file site"""
TABLES = {
    "processes": """id pid parent_pid executable runtime runtime_version mode start_ns end_ns
        exit_status attach_start_ns attach_duration_ns""",
    "threads": "id process_id tid name start_ns end_ns creator_tid start_routine",
    "images": "id digest path interface ecall_count ocall_count tcs_count tcs_max tcs_policy label",
    "functions": """id image_id kind call_index name is_private is_switchless
        allowed_ecall_indices label""",
    "enclaves": """id process_id image_id sgx_id status base_address size_bytes create_thread_id
        create_start_ns create_duration_ns destroy_thread_id destroy_start_ns
        destroy_duration_ns""",
    "call_sites": "id module address symbol file line label",
}
FRAME = "kind name module file line is_function brief_name source short_source"
FIGURES = "calls own_ns total_ns"
ATTRIBUTES = """copy_in copy_out user_check string wstring isptr isary readonly size count sizefunc
    direction"""
TRACES = """aex-counted aex-traced killed locks lost-events marks-and-signals methods nested
    out-of-slots paging plain processes-and-enclaves stripped switchless working-set"""


def values(thing, names):
    return [getattr(thing, name) for name in names.split()]


def show(label, thing, names):
    print(label, *(f"{name}={getattr(thing, name)}" for name in names.split()))


def digest(rows):
    return f"{len(rows)} rows, {hashlib.sha256(repr(rows).encode()).hexdigest()[:12]}"


def show_every_trace():
    for name in TRACES.split():
        with sgxperf.open(f"{name}.db") as trace:
            tables = trace.tables
            show(name, tables, "is_finished lost_events")
            print("  calls", digest([values(call, CALL) for call in trace.calls()]))
            for table, columns in TABLES.items():
                rows = sorted(getattr(tables, table).items())
                print(" ", table, digest([(key, values(row, columns)) for key, row in rows]))


def show_tables():
    with sgxperf.open(path=Path("marks-and-signals.db")) as trace:
        print(isinstance(trace, TraceFile), trace.notes, trace.methods())
        tables = trace.tables
        for table, columns in TABLES.items():
            show(table, getattr(tables, table)[1], columns)
        for mark in tables.marks:
            show("mark", mark, "time_ns kind name")
        for signal in tables.signals:
            show("signal", signal, "process_id tid time_ns number")
        facts = "recorded_at recorder_version clock cpu cpu_count microcode kernel load"
        show("environment", tables.environment, facts)
        for phase in ("it's*", ["before*"]):
            print("phase", phase, len(list(trace.calls(Selection(phases=phase)))))


def show_calls_and_queries():
    trace = sgxperf.open("plain.db")
    first = next(trace.calls())
    print(isinstance(first, Call), dict(zip(Call._fields[:16], first, strict=False)))
    for selection in (
        Selection(),
        Selection(calls=["ocall_*"]),
        Selection(from_ns=first.offset_ns + 1),
        Selection(to_ns=first.offset_ns + 1),
        Selection(pids=[first.pid], threads=[first.tid], enclaves=[first.enclave_id]),
        Selection(None, None, (), (), [first.thread_name], ["enclave.signed.so"], "ecall_open"),
    ):
        chosen = list(trace.calls(selection=selection))
        print(len(chosen), len(trace.calls_frame(selection=selection)), repr(selection.describe()))
    show("selection", Selection(1, 2, pids=3), "from_ns to_ns phases pids threads enclaves calls")
    frame = trace.calls_frame()
    print(list(frame.columns)[:16], int(frame.duration_ns.sum()), int(frame.aex_count.isna().sum()))
    sql = "SELECT name, count(*) AS count FROM calls WHERE kind = ? GROUP BY 1 ORDER BY 1"
    print(trace.query(sql, ["ecall"]))
    print(int(trace.query_frame(sql=sql, parameters=["ocall"])["count"].sum()))
    trace.close()


def show_names_from_an_edl():
    for edl in ((), "store.edl", [Path("store.edl")], {"enclave.signed.so": "store.edl"}):
        with sgxperf.open("stripped.db", edl=edl, search_path=["lib"]) as trace:
            print(sorted({call.name for call in trace.calls()}), len(trace.notes))


def show_methods():
    with sgxperf.open("methods.db") as trace:
        profile = trace.methods()
        print("selected", trace.methods(selection=Selection(calls="ocall_*")).calls)
    show("profile", profile, "calls total_ns clock hook_cost_ns hooks_ns lost_calls lost_events")
    print("notes", len(profile.notes))
    for method in profile.methods:
        show("method", method.frame, FRAME)
        threads = {thread: values(each, FIGURES) for thread, each in method.by_thread.items()}
        print(" ", values(method.figures, FIGURES), threads)
    for path in profile.paths:
        print(" > ".join(frame.name for frame in path.frames), values(path.figures, FIGURES))
        parent = path.parent and path.parent.frame.name
        print(" ", path.frame.kind, parent, len(list(path.outwards())), list(path.by_thread))
    for function_id, causes in sorted(profile.causes.items()):
        for cause in causes:
            show(f"{cause.frame.name} makes ocall {function_id}:", cause, "calls total_ns")
            print(" ", cause.path.frame.name)


def show_parameter(parameter):
    show(f"  {isinstance(parameter, Parameter)}", parameter, "name type array_bounds is_pointer")
    print("   ", parameter.declaration(), "|", parameter.c_declaration())
    print("   ", values(parameter.type, "base pointer_depth const is_void"))
    print("   ", values(parameter.attributes, ATTRIBUTES))
    print("   ", parameter.attributes.given(), parameter.attributes.words())


def show_interface():
    interface = load_interface("every-feature.edl", search_path=["lib"])
    show(isinstance(interface, Interface), interface, "path prefix")
    print([str(path) for path in (*interface.files, *interface.search_path)])
    for call in (*interface.ecalls, *interface.ocalls):
        show(isinstance(call, Function), call, "name kind index location return_type public allow")
        show(" ", call, "propagate_errno transition_using_threads attributes")
        print(" ", call.declaration(), call.return_type.declare("result"))
        for parameter in call.parameters:
            show_parameter(parameter)
    for include in interface.includes:
        show("include", include, "header side")
    for definition in interface.types:
        show("type", definition, "kind name location")
        print(" ", [member.declaration() for member in definition.members])
        print(" ", [values(each, "name value") for each in definition.enumerators])
    for warning in interface.warnings:
        print("warning", warning.location, str(warning).endswith(warning.message))
    found = interface.find("ecall_callback")
    print(found.location == Location(Path("every-feature.edl"), 13), interface.find("other"))
    show("location", found.location, "file line")
    print(dataclasses.replace(found, public=True, parameters=()).declaration())
    made = Function(
        "f",
        "ecall",
        0,
        found.location,
        parameters=(Parameter("n", interface.ecalls[0].return_type),),
    )
    print(Interface(Path("made.edl"), ecalls=(made,)).find("f").declaration())


def show_errors():
    with sgxperf.open("plain.db") as trace:
        for attempt in (
            lambda: sgxperf.open(),
            lambda: sgxperf.open("stripped.db", "permissive.edl"),
            lambda: trace.query("DELETE FROM marks"),
            lambda: list(trace.calls(Selection(calls=["ecall_other"]))),
            lambda: load_interface("every-feature.edl"),
        ):
            try:
                attempt()
            except InputError as error:
                print("refused", bool(str(error)), bool(error.hint))


show_every_trace()
show_tables()
show_calls_and_queries()
show_names_from_an_edl()
show_methods()
show_interface()
show_errors()
