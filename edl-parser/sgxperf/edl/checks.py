"""What sgx_edger8r checks once all the imports are in."""

from collections.abc import Sequence
from pathlib import Path

from sgxperf.edl.model import Function, Location, Parameter, TypeDefinition
from sgxperf.edl.source import Reader, error_at, quoted
from sgxperf.errors import InputError, suggestion


def check_interface(
    path: Path, functions: Sequence[Function], types: Sequence[TypeDefinition], reader: Reader
) -> None:
    _check_unique(functions)
    _check_allow_lists(functions)
    deep_structs = _deep_structs(types)
    for function in functions:
        names = {parameter.name for parameter in function.parameters}
        for parameter in function.parameters:
            _check_sizes(function, parameter, names, reader)
            _check_deep_copy(function, parameter, deep_structs)

    ecalls = [function for function in functions if function.kind == "ecall"]
    if not any(ecall.public for ecall in ecalls):
        # Not an error: a library's file is worth showing by itself.
        reader.warn(
            Location(path, 1), "no public ecall: sgx_edger8r accepts this file only as an import"
        )
        return
    allowed = {name for function in functions for name in function.allow}
    for ecall in ecalls:
        if not ecall.public and ecall.name not in allowed:
            reader.warn(ecall.location, f"no ocall allows the private ecall `{ecall.name}`")


def _check_unique(functions: Sequence[Function]) -> None:
    seen: dict[str, Function] = {}
    for function in functions:
        if first := seen.get(function.name):
            if first is function:
                raise error_at(
                    function.location,
                    f"{quoted(function.name)} is imported twice",
                    "sgx_edger8r compares a repeated import only with the file's first one."
                    " Import this file once, with every name needed.",
                )
            raise declared_again(function, first)
        seen[function.name] = function


def declared_again(function: Function, first: Function) -> InputError:
    return error_at(
        function.location,
        f"{quoted(function.name)} is already declared at {first.location}",
        "Rename one. Ecalls and ocalls share one namespace, across all imports.",
    )


def _check_allow_lists(functions: Sequence[Function]) -> None:
    ecalls = {function.name for function in functions if function.kind == "ecall"}
    for function in functions:
        for name in function.allow:
            if name not in ecalls:
                cause = f"{quoted(function.name)} allows {quoted(name)}, which is not an ecall"
                hint = "Declare or import that ecall, or take it off the list."
                raise error_at(function.location, cause, suggestion(name, ecalls, hint))


def _check_sizes(function: Function, parameter: Parameter, names: set[str], reader: Reader) -> None:
    given = parameter.attributes
    if given.sizefunc is not None:
        reader.warn(
            function.location, f"`{function.name}` uses sizefunc, which SDK 2.1.2 and later reject"
        )
    # An ocall's size may also be a constant from a header.
    for value in (given.size, given.count):
        if function.kind == "ecall" and isinstance(value, str) and value not in names:
            raise error_at(
                function.location,
                f"the size of {quoted(parameter.name)} is {quoted(value)},"
                f" which is not a parameter of {quoted(function.name)}",
                "Use a parameter, a number, or a macro that is defined in this EDL file.",
            )


def _deep_structs(types: Sequence[TypeDefinition]) -> set[str]:
    structs: dict[str, TypeDefinition] = {}
    for struct in types:
        if struct.kind != "struct":
            continue
        if first := structs.get(struct.name):
            raise error_at(
                struct.location,
                f"struct {quoted(struct.name)} is already defined at {first.location}",
                "Define it in one file, and import that.",
            )
        structs[struct.name] = struct
    return {
        name
        for name, struct in structs.items()
        if any(member.attributes.words() for member in struct.members)
    }


def _check_deep_copy(function: Function, parameter: Parameter, deep_structs: set[str]) -> None:
    declared = parameter.type
    name = declared.base.removeprefix("struct ")
    if name not in deep_structs:
        return
    if name == declared.base:
        fault, hint = "lacks the keyword struct", f"Write `struct {name}`."
    elif not parameter.is_pointer:
        fault, hint = "is passed by value", "Pass a pointer to it, with [in]."
    elif declared.pointer_depth == 1 and parameter.attributes.direction == "out":
        fault, hint = "has `out` alone", "Use [in, out]: the members' sizes must be copied in."
    else:
        return
    raise error_at(
        function.location,
        f"parameter {quoted(parameter.name)} is a struct that is copied deeply, but {fault}",
        hint,
    )
