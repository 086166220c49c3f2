"""Real programs that are large in one dimension, and the calls that each must show."""

from dataclasses import dataclass

from support.paths import ROOT
from support.programs import Program, build_program

PROGRAM = ROOT / "benchmarks" / "programs" / "stress"

WIDE_EDL = """\
enclave {{
    trusted {{
        public void ecall_sweep(unsigned seed);
    }};
    untrusted {{
{declarations}
    }};
}};
"""
WIDE_ENCLAVE = """\
#include "enclave_t.h"

static sgx_status_t (*ocalls[])(void *) = {{{names}}};

/* Makes each ocall once. A seed other than 0 shuffles them first. */
void ecall_sweep(unsigned seed)
{{
    const unsigned count = sizeof ocalls / sizeof *ocalls;
    unsigned long long state = seed;
    for (unsigned i = 0; i < count; i++) {{
        state = state * 6364136223846793005ULL + 1442695040888963407ULL;
        unsigned other = seed ? i + (unsigned)(state >> 33) % (count - i) : i;
        sgx_status_t (*ocall)(void *) = ocalls[other];
        ocalls[other] = ocalls[i];
        ocalls[i] = ocall;
        ocall(0);
    }}
}}
"""
WIDE_APP = """\
#include "enclave_u.h"
#include "host.h"

#include <pthread.h>

{definitions}

static sgx_enclave_id_t enclave;

static void *sweep(void *seed)
{{
    CHECK(ecall_sweep(enclave, *(unsigned *)seed));
    return NULL;
}}

int main(int argc, char **argv)
{{
    if (argc != 3)
        return 2;
    enclave = create_enclave();
    for (int round = 1; round <= atoi(argv[2]); round++) {{
        unsigned seed = strcmp(argv[1], "shuffled") == 0 ? round : 0;
        pthread_t thread;
        if (strcmp(argv[1], "threaded") != 0)
            sweep(&seed);
        else if (pthread_create(&thread, NULL, sweep, &seed) || pthread_join(thread, NULL))
            return 1;
    }}
    CHECK(sgx_destroy_enclave(enclave));
    return 0;
}}
"""


@dataclass(frozen=True)
class Workload:
    program: Program
    arguments: tuple
    counts: dict  # by name

    @property
    def command(self):
        return [str(word) for word in (self.program.app, *self.arguments)]


def threads(count, rounds):
    program = build_program(PROGRAM, CONFIG="threads.config.xml")
    return Workload(program, ("threads", count, rounds), _flat_counts(count * rounds))


def nesting(levels, rounds):
    """Each level is an ecall and its ocall, and one more ocall after that."""
    program = build_program(PROGRAM, CONFIG="nesting.config.xml")
    counts = dict.fromkeys(("ecall_nest", "ocall_nest", "ocall_empty"), levels * rounds)
    return Workload(program, ("nesting", levels, rounds), counts)


def enclaves(count, rounds, lives):
    """`lives` is "together", "successive", or "files": the same, from 0.so, 1.so and so on."""
    return Workload(build_program(PROGRAM), (lives, count, rounds), _flat_counts(count * rounds))


def ocalls(count, rounds, order):
    """`order` is "ordered"; "threaded", with a thread for each round; or "shuffled", in which
    hardly two ocalls are neighbours twice."""
    names = [f"ocall_{number:04}" for number in range(count)]
    folder = ROOT / "build" / "programs" / "sources" / f"ocalls-{count}"
    declarations = (f"        void {name}([user_check] void *data);" for name in names)
    definitions = (f"void {name}(void *data) {{ (void)data; }}" for name in names)
    sources = {
        "enclave.edl": WIDE_EDL.format(declarations="\n".join(declarations)),
        "enclave.c": WIDE_ENCLAVE.format(names=", ".join(names)),
        "app.c": WIDE_APP.format(definitions="\n".join(definitions)),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in sources.items():
        if not (folder / name).exists() or (folder / name).read_text() != text:
            (folder / name).write_text(text)
    # Optimising thousands of bridges would take most of a minute.
    program = build_program(folder, ENCLAVE_CFLAGS="-O0", APP_CFLAGS="-O0")
    return Workload(program, (order, rounds), dict.fromkeys(["ecall_sweep", *names], rounds))


def _flat_counts(ecalls):
    return {"ecall_with_ocall": ecalls, "ocall_empty": ecalls}
