"""Reads from the trusted code that sgx_edger8r generates which pointers it copies."""

import re

_TELLTALE = "#define CHECK_UNIQUE_POINTER("
# An ecall's bridge is static, and has a prefix. An ocall's has the ocall's own name.
_BRIDGE = re.compile(
    r"^(?:static sgx_status_t SGX_CDECL sgx_|sgx_status_t SGX_CDECL )(\w+)\(.*\n\{\n"
    r"((?:\t.*\n|\n)*)",
    re.MULTILINE,
)


def copied_parameters(source: str) -> dict[tuple[str, str], bool]:
    """By call and parameter. Only one whose memory is copied has a length worked out."""
    if _TELLTALE not in source:
        return {}
    return {
        (call, parameter): f"size_t _len_{parameter} =" in body
        for call, body in _BRIDGE.findall(source)
        for parameter in re.findall(r"(?:\.|->)ms_(\w+)", body)
    }
