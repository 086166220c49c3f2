"""The macros that gcc defines on x86-64 Linux, the only platform of Intel's Linux SDK."""

_FLAGS = """
    linux unix __linux __linux__ __gnu_linux__ __unix __unix__ __ELF__ __x86_64 __x86_64__ __amd64
    __amd64__ __k8 __k8__ _LP64 __LP64__ __STDC__ __STDC_HOSTED__ __STDC_UTF_16__ __STDC_UTF_32__
    __STDC_IEC_559__ _STDC_PREDEF_H __GNUC_STDC_INLINE__ __NO_INLINE__ __MMX__ __FXSR__ __SSE__
    __SSE2__ __SSE_MATH__ __SSE2_MATH__
"""
_SIZES = {
    **dict.fromkeys(["LONG", "LONG_LONG", "POINTER", "SIZE_T", "PTRDIFF_T", "DOUBLE"], 8),
    **dict.fromkeys(["INT", "FLOAT", "WCHAR_T", "WINT_T"], 4),
    **dict.fromkeys(["LONG_DOUBLE", "INT128"], 16),
    "SHORT": 2,
}

# These depend on the compiler that built the enclave, which we cannot know.
VERSION_MACROS = {
    "__GNUC__": "12",
    "__GNUC_MINOR__": "2",
    "__GNUC_PATCHLEVEL__": "0",
    "__STDC_VERSION__": "201710L",
}

MACROS = {
    **dict.fromkeys(_FLAGS.split(), "1"),
    **{f"__SIZEOF_{name}__": str(size) for name, size in _SIZES.items()},
    **VERSION_MACROS,
    "__CHAR_BIT__": "8",
    "__INT_MAX__": "0x7fffffff",
    "__LONG_MAX__": "0x7fffffffffffffffL",
    "__SIZE_MAX__": "0xffffffffffffffffUL",
    "__SIZE_TYPE__": "long unsigned int",
    "__PTRDIFF_TYPE__": "long int",
    "__WCHAR_TYPE__": "int",
    "__ORDER_LITTLE_ENDIAN__": "1234",
    "__ORDER_BIG_ENDIAN__": "4321",
    "__BYTE_ORDER__": "__ORDER_LITTLE_ENDIAN__",
    "__has_include": "__has_include",
}

# Macros of other compilers and platforms are known to be undefined, so they draw no warning.
FOREIGN_MACROS = frozenset(
    f"__{name}__"
    for name in (
        *("APPLE", "MACH", "ANDROID", "CYGWIN", "FreeBSD", "MINGW32", "MINGW64", "WIN32"),
        *("clang", "i386", "ILP32", "arm", "aarch64", "ASSEMBLER", "OPTIMIZE", "STRICT_ANSI"),
    )
)
