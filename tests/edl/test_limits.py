"""Large interfaces load; bombs are refused; damaged files never crash the parser."""

import random

import pytest

from sgxperf.edl import load_interface
from sgxperf.errors import InputError
from support.edl import enclave, refusal, write


@pytest.mark.parametrize("spelling", ["int {0}([in, size=n] const void *p, size_t n);", "F({0})"])
def test_thousands_of_ocalls(tmp_path, spelling):
    macro = "#define F(name) int name([in, size=n] const void *p, size_t n);" * ("F" in spelling)
    calls = "\n".join(spelling.format(f"o{i}") for i in range(3500))
    path = write(tmp_path, {"e.edl": enclave(f"{macro}\nuntrusted {{\n{calls}\n}};")})
    last = load_interface(path).ocalls[-1]
    assert (last.name, last.index, last.location.line) == ("o3499", 3499, 3503)


def chain(body, levels, end):
    lines = [f"#define M{i} {body.replace('@', f'M{i + 1}')}" for i in range(levels)]
    return "\n".join([*lines, f"#define M{levels} {end}", "M0"])


BOMBS = {
    "doubling": (chain("@ @", 40, "x"), "too much text"),
    "doubling nothing": (chain("@ " * 50, 40, ""), "too much text"),
    "wide": (f"#define F(x) {'x ' * 3000}\nF(F(F(a)))", "too much text"),
    "pasting": (f"#define P(x) x##x\n#define Q(x) P(x)\n{'Q(' * 50}a{')' * 50}", "too much text"),
    "quoting": (f"#define P(x) #x\n#define Q(x) P(x)\n{'Q(' * 50}a{')' * 50}", "too much text"),
    "deep macros": (chain("@", 500, "x"), "nested over 64 deep"),
    "deep arguments": (f"#define F(x) x\n{'F(' * 500}{')' * 500}", "nested over 64 deep"),
    "endless": ("#define A(x) x(x)\n#define B(x) A(x) B\nB(A)(B)(A)", "syntax error"),
    "deep condition": (f"#if {'(' * 5000}\n#endif", "nested too deeply"),
    "huge shift": ("#if !(1 << 99999999999999)\n#error shifted out\n#endif", "shifted out"),
    "includes itself": ('#include "e.edl"', "nested over 64 deep"),
    "huge": ("/" * (5 << 20), "too large"),
}


@pytest.mark.parametrize("name", BOMBS)
def test_a_bomb_is_refused(tmp_path, name):
    body, cause = BOMBS[name]
    assert cause in refusal(write(tmp_path, {"e.edl": enclave(body)}))


def test_an_include_bomb_is_refused(tmp_path):
    headers = {f"{i}.h": f'#include "{i + 1}.h"\n' * 2 for i in range(40)}
    files = {"e.edl": enclave('#include "0.h"'), **headers, "40.h": ""}
    assert "2000 files" in refusal(write(tmp_path, files))


def ladder(folder, levels):
    """Each file imports the next one twice."""
    files = {"e.edl": enclave('from "0.edl" import *;')}
    for i in range(levels):
        imports = f'from "{i + 1}.edl" import *;' * 2 * (i + 1 < levels)
        files[f"{i}.edl"] = f"enclave {{ {imports} untrusted {{ void o{i}(); }}; }};"
    return write(folder, files)


def test_import_depth(tmp_path):
    assert len(load_interface(ladder(tmp_path, 63)).ocalls) == 63
    assert "imports are nested over 64 deep" in refusal(ladder(tmp_path, 64))


SAMPLE = """#define N 4
#define CALL(name, ...) void name##_x(__VA_ARGS__) allow(b);
#define S(x) #x
enclave { include S(a.h) from "lib.edl" import one;
#if defined(linux) && (N > 2 ? 1 : 0) || __has_include("lib.edl")
struct s { size_t n; [size=n] void *p; }; enum e { A = 1, B };
#elif 0
#include "lib.edl"
#else
#undef N
#endif
trusted { public int a([in, count=N] const int *p, [out] char q[N]); void b(void); }; // end
untrusted { CALL(c, int i) [cdecl] void d() propagate_errno; /* end */ }; };
"""


def damaged(generator):
    pieces = SAMPLE.replace("\n", " \n ").replace("(", "( ").replace(")", " )").split(" ")
    for _ in range(generator.randint(1, 4)):
        start = generator.randrange(len(pieces))
        odd = generator.choice(["#", "##", "\\", "'", '"', "/*", ",", "...", "\n#", "\0", "é", ""])
        pieces[start : start + generator.randint(0, 2)] = [generator.choice([*pieces, *[odd] * 50])]
    return " ".join(pieces)


def test_damaged_files_are_read_or_refused_with_a_place(tmp_path):
    write(tmp_path, {"lib.edl": "enclave { untrusted { void one(); }; };"})
    assert len(load_interface(write(tmp_path, {"e.edl": SAMPLE})).ocalls) == 3
    for seed in range(200):
        try:
            load_interface(write(tmp_path, {"e.edl": damaged(random.Random(seed))}))
        except InputError as error:
            assert str(error).startswith(str(tmp_path)), seed
            assert str(error).isprintable(), seed
