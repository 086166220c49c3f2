"""The stand-in's sgx_edger8r: writes E_u.h, E_u.c, E_t.h and E_t.c for E.edl.

Symbols, tables and marshalling structs are those of the SDK's generator, because tools read them.

example: edger8r.py --search-path standin/include enclave.edl
"""

import argparse
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from sgxperf.edl import Function, Interface, Parameter, load_interface
from sgxperf.edl.model import TypeDefinition
from sgxperf.errors import InputError

Lines = Iterator[str]


def _block(heading: str, body: Iterable[str], ending: str = "}") -> Lines:
    yield f"{heading} {{"
    yield from (f"    {line}" for line in body)
    yield ending
    yield ""


def _returns_value(call: Function) -> bool:
    return not call.return_type.is_void


def _has_struct(call: Function) -> bool:
    return bool(call.parameters) or _returns_value(call) or call.propagate_errno


def _is_string(parameter: Parameter) -> bool:
    return parameter.attributes.string or parameter.attributes.wstring


def _copied(call: Function) -> list[Parameter]:
    return [parameter for parameter in call.parameters if parameter.attributes.direction]


def _implementation(call: Function) -> str:
    parameters = ", ".join(parameter.c_declaration() for parameter in call.parameters)
    return f"{call.return_type.declare(call.name)}({parameters or 'void'})"


def _wrapper(call: Function, prefix: str = "") -> str:
    parameters = ["sgx_enclave_id_t eid"] * (call.kind == "ecall")
    parameters += [call.return_type.declare("*retval")] * _returns_value(call)
    parameters += [parameter.c_declaration() for parameter in call.parameters]
    return f"sgx_status_t {prefix}{call.name}({', '.join(parameters) or 'void'})"


def _type_definition(definition: TypeDefinition) -> Lines:
    body = [f"{member.c_declaration()};" for member in definition.members]
    body += [
        f"{item.name}," if item.value is None else f"{item.name} = {item.value},"
        for item in definition.enumerators
    ]
    if name := definition.name:
        return _block(f"typedef {definition.kind} {name}", body, f"}} {name};")
    return _block("enum", body, "};")


def _header(interface: Interface, side: str, declarations: list[str]) -> Lines:
    yield "#pragma once"
    for name in ("stddef", "stdint", "stdlib", "string", "wchar", "sgx_edger8r"):
        yield f"#include <{name}.h>"
    yield from (f'#include "{i.header}"' for i in interface.includes if i.side in (side, "both"))
    yield from ("#ifdef __cplusplus", 'extern "C" {', "#endif")
    for definition in interface.types:
        yield from _type_definition(definition)
    yield from (f"{declaration};" for declaration in declarations)
    yield from ("#ifdef __cplusplus", "}", "#endif")


def _struct_members(call: Function) -> Lines:
    if _returns_value(call):
        yield call.return_type.declare("ms_retval;")
    if call.propagate_errno:
        yield "int ocall_errno;"
    for parameter in call.parameters:
        if parameter.array_bounds or parameter.attributes.isary:
            yield f"void *ms_{parameter.name};"
        else:
            yield parameter.type.declare(f"ms_{parameter.name};")
        if call.kind == "ecall" and _is_string(parameter):
            yield f"size_t ms_{parameter.name}_len;"


def _source_start(interface: Interface, suffix: str) -> Lines:
    yield f'#include "{interface.path.stem}_{suffix}.h"'
    yield "#include <errno.h>"
    for call in filter(_has_struct, interface.ecalls + interface.ocalls):
        name = f"ms_{call.name}_t"
        yield from _block(f"typedef struct {name}", _struct_members(call), f"}} {name};")


def _string_length(parameter: Parameter) -> str:
    """In characters, with the terminator."""
    length = "strlen" if parameter.attributes.string else "wcslen"
    return f"({parameter.name} ? {length}({parameter.name}) + 1 : 0)"


def _buffers(call: Function) -> Lines:
    """Describes each copied pointer. An ecall's arguments are in `_in`; an ocall's are its own."""
    scope = "_in.ms_" if call.kind == "ecall" else ""

    def amount(value: int | str | None, default: str) -> str:
        if value is None:
            return default
        return f"(size_t){scope}{value}" if isinstance(value, str) else str(value)

    yield "struct marshal_buffer _buffers[] = {"
    for parameter in _copied(call):
        attributes, pointer = parameter.attributes, scope + parameter.name
        element = f"*{pointer}"
        if parameter.array_bounds or attributes.isary:
            element = str(parameter.type) + "".join(f"[{n}]" for n in parameter.array_bounds)
        size = amount(attributes.size, f"sizeof({element})")
        count = amount(attributes.count, "1")
        if _is_string(parameter):
            count = f"{pointer}_len / {size}" if scope else _string_length(parameter)
        flags = ["MARSHAL_IN"] * attributes.copy_in + ["MARSHAL_OUT"] * attributes.copy_out
        flags += ["MARSHAL_STRING"] * _is_string(parameter)
        yield f"    {{(void *){pointer}, {size}, {count}, {' | '.join(flags)}, NULL}},"
    yield "};"


def _arguments(call: Function, scope: str) -> list[str]:
    """What the callee gets: copies where the EDL asks for them, else the values in `scope`."""
    copies = {parameter.name: f"_buffers[{i}].copy" for i, parameter in enumerate(_copied(call))}
    return [copies.get(parameter.name, scope + parameter.name) for parameter in call.parameters]


def _invoke(call: Function, arguments: Iterable[str]) -> str:
    return "_ms->ms_retval = " * _returns_value(call) + f"{call.name}({', '.join(arguments)});"


def _bare_bridge(call: Function) -> Lines:
    yield "if (_pms) return SGX_ERROR_INVALID_PARAMETER;"
    yield f"{call.name}();"
    yield "return SGX_SUCCESS;"


def _ecall_wrapper(call: Function, table: str) -> Lines:
    enter = "sgx_ecall_switchless" if call.transition_using_threads else "sgx_ecall"
    if not _has_struct(call):
        yield f"return {enter}(eid, {call.index}, &{table}, NULL);"
        return
    yield f"ms_{call.name}_t _ms;"
    for parameter in call.parameters:
        name = parameter.name
        yield f"_ms.ms_{name} = {'(void *)' * parameter.is_pointer}{name};"
        if _is_string(parameter):
            yield f"_ms.ms_{name}_len = {_string_length(parameter)} * sizeof(*{name});"
    yield f"sgx_status_t _status = {enter}(eid, {call.index}, &{table}, &_ms);"
    if _returns_value(call):
        yield "if (_status == SGX_SUCCESS && retval) *retval = _ms.ms_retval;"
    yield "return _status;"


def _ecall_bridge(call: Function) -> Lines:
    yield f"ms_{call.name}_t *_ms = _pms;"
    yield "if (!_ms || !sgx_is_outside_enclave(_ms, sizeof *_ms))"
    yield "    return SGX_ERROR_INVALID_PARAMETER;"
    if call.parameters:
        yield f"ms_{call.name}_t _in = *_ms;"
    invocation = _invoke(call, _arguments(call, "_in.ms_"))
    if count := len(_copied(call)):
        yield from _buffers(call)
        yield f"sgx_status_t _status = marshal_begin_ecall(_buffers, {count});"
        yield f"if (_status == SGX_SUCCESS) {invocation}"
        yield f"return marshal_finish_ecall(_buffers, {count}, _status);"
    else:
        yield invocation
        yield "return SGX_SUCCESS;"


def _ocall_wrapper(call: Function) -> Lines:
    leave = "sgx_ocall_switchless" if call.transition_using_threads else "sgx_ocall"
    if not _has_struct(call):
        yield f"return {leave}({call.index}, NULL);"
        return
    if count := len(_copied(call)):
        yield from _buffers(call)
        yield f"ms_{call.name}_t *_ms = marshal_begin_ocall(_buffers, {count}, sizeof *_ms);"
        yield "if (!_ms) return SGX_ERROR_INVALID_PARAMETER;"
    else:
        yield f"ms_{call.name}_t *_ms = sgx_ocalloc(sizeof *_ms);"
    for parameter, value in zip(call.parameters, _arguments(call, ""), strict=True):
        yield f"_ms->ms_{parameter.name} = {'(void *)' * parameter.is_pointer}{value};"
    yield f"sgx_status_t _status = {leave}({call.index}, _ms);"
    yield "if (_status == SGX_SUCCESS) {"
    if count:
        yield f"    marshal_finish_ocall(_buffers, {count});"
    if _returns_value(call):
        yield "    if (retval) *retval = _ms->ms_retval;"
    if call.propagate_errno:
        yield "    errno = _ms->ocall_errno;"
    yield "}"
    yield "sgx_ocfree();"
    yield "return _status;"


def _ocall_bridge(call: Function) -> Lines:
    yield f"ms_{call.name}_t *_ms = _pms;"
    yield _invoke(call, (f"_ms->ms_{parameter.name}" for parameter in call.parameters))
    if call.propagate_errno:
        yield "_ms->ocall_errno = errno;"
    yield "return SGX_SUCCESS;"


def _table(name: str, element: str, rows: list[str], storage: str = "") -> Lines:
    """A count, then the rows. `element` declares them, with `{}` for their number."""
    members = f"size_t count; {element.format(len(rows) or 1)};"
    yield f"{storage}const struct {{ {members} }} {name} = {{{len(rows)}, {{"
    yield from (f"    {row}," for row in rows)
    yield "}};"
    yield ""


def _untrusted_source(interface: Interface, wrapper_prefix: str) -> Lines:
    yield from _source_start(interface, "u")
    for call in interface.ocalls:
        body = _ocall_bridge(call) if _has_struct(call) else _bare_bridge(call)
        yield from _block(f"static sgx_status_t {interface.prefix}_{call.name}(void *_pms)", body)
    table = f"ocall_table_{interface.prefix}"
    bridges = [f"(void *){interface.prefix}_{call.name}" for call in interface.ocalls]
    yield from _table(table, "void *bridges[{}]", bridges, "static ")
    for call in interface.ecalls:
        yield from _block(_wrapper(call, wrapper_prefix), _ecall_wrapper(call, table))


def _trusted_source(interface: Interface) -> Lines:
    yield from ("#include <sgx_trts.h>", "#include <standin_marshal.h>")
    yield from _source_start(interface, "t")
    ecalls = interface.ecalls
    for call in ecalls:
        body = _ecall_bridge(call) if _has_struct(call) else _bare_bridge(call)
        yield from _block(f"static sgx_status_t sgx_{call.name}(void *_pms)", body)
    yield from _table(
        "g_ecall_table",
        "struct {{ void *bridge; uint8_t is_private, is_switchless; }} ecalls[{}]",
        [f"{{sgx_{c.name}, {not c.public:d}, {c.transition_using_threads:d}}}" for c in ecalls],
    )
    allowed = [
        "{" + ", ".join(f"{ecall.name in ocall.allow:d}" for ecall in ecalls) + "}"
        for ocall in interface.ocalls
    ]
    if allowed:
        yield from _table("g_dyn_entry_table", f"uint8_t allowed[{{}}][{len(ecalls)}]", allowed)
    else:
        yield "const struct { size_t count; } g_dyn_entry_table = {0};"
    for call in interface.ocalls:
        yield from _block(_wrapper(call), _ocall_wrapper(call))


def _refuse_deep_copies(interface: Interface) -> None:
    for definition in interface.types:
        if any(member.attributes.words() for member in definition.members):
            raise InputError(
                f"{definition.location}: the stand-in cannot deep-copy struct {definition.name}",
                "Pass its buffers as parameters, or set SGX_SDK to build with Intel's SDK.",
            )


def generate(interface: Interface, trusted: Path, untrusted: Path, use_prefix: bool) -> None:
    _refuse_deep_copies(interface)
    prefix = f"{interface.prefix}_" * use_prefix
    ecalls, ocalls, stem = interface.ecalls, interface.ocalls, interface.path.stem
    outside = [*map(_implementation, ocalls), *(_wrapper(call, prefix) for call in ecalls)]
    inside = [*map(_implementation, ecalls), *map(_wrapper, ocalls)]
    for path, lines in {
        untrusted / f"{stem}_u.h": _header(interface, "untrusted", outside),
        untrusted / f"{stem}_u.c": _untrusted_source(interface, prefix),
        trusted / f"{stem}_t.h": _header(interface, "trusted", inside),
        trusted / f"{stem}_t.c": _trusted_source(interface),
    }.items():
        path.write_text("\n".join(lines) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("edl", type=Path)
    parser.add_argument("--search-path", action="append", default=[])
    parser.add_argument("--trusted-dir", type=Path, default=Path())
    parser.add_argument("--untrusted-dir", type=Path, default=Path())
    parser.add_argument("--use-prefix", action="store_true", help="name ecall wrappers E_<ecall>")
    arguments = parser.parse_args()
    try:
        # As in the SDK's generator, a later search path goes in front.
        interface = load_interface(arguments.edl, reversed(arguments.search_path))
        generate(interface, arguments.trusted_dir, arguments.untrusted_dir, arguments.use_prefix)
    except InputError as error:
        sys.exit("\n".join(filter(None, [str(error), error.hint])))


if __name__ == "__main__":
    main()
