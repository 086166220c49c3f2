"""The SDK's protected files. Older versions read and write each block with an ocall. Newer ones map
the file, so that only opening, flushing and closing leave the enclave."""

import re

from sgxperf.runtimes.work import Activity, ProtectedFiles

FILES = ProtectedFiles(
    steps={
        "u_sgxprotectedfs_exclusive_file_map": "open",
        "u_sgxprotectedfs_exclusive_file_open": "open",
        "u_sgxprotectedfs_fwrite_recovery_file": "flush",
        "u_sgxprotectedfs_recovery_file_open": "flush",
        "u_sgxprotectedfs_fread_node": "read",
    },
    closing_ocalls=frozenset({"u_sgxprotectedfs_file_unmap", "u_sgxprotectedfs_fclose"}),
    # Measured on SDK 2.26 in simulation mode, with the default cache.
    inside_ns={"open": 80_000, "flush": 90_000, "read": 8_000},
    default_cache_bytes=192 << 10,
    open="sgx_fopen",
    open_with_cache="sgx_fopen_ex",
    close="sgx_fclose",
)

ACTIVITIES: dict[Activity, re.Pattern[str]] = {
    "file-opening": re.compile(
        r"sgx_f(open\w*|close)|protected_fs_file::(~?protected_fs_file|pre_close)"
    ),
    "file-flush": re.compile(
        r"sgx_f(flush|clear_cache)|protected_fs_file::((internal_)?flush|clear_cache)"
    ),
    "file-access": re.compile(r"sgx_f(read|write|seek|tell)|protected_fs_file::.+"),
}
