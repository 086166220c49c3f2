"""Runs programs under the working-set estimator."""

from support.paths import ROOT
from support.programs import build_program
from support.recording import PRELOAD, rows, run_traced

PROGRAMS = ROOT / "tests" / "wse" / "programs"
ESTIMATOR = {"LD_PRELOAD": PRELOAD.replace("liblogger.so", "libwse.so")}


def pages_app(**make_variables):
    return build_program(PROGRAMS / "pages", **make_variables).app


def run_estimated(command, folder, env=None, **options):
    return run_traced(command, folder, env={**ESTIMATOR, **(env or {})}, **options)


def record_pages(folder, *words, **options):
    run_estimated([pages_app(), *words], folder, **options)
    return folder / "trace.db"


def pages_by_enclave(trace):
    query = "SELECT count(DISTINCT page) FROM page_touches GROUP BY enclave_id"
    return [count for (count,) in rows(trace, query)]


def windows(trace, enclave_id=1):
    """Each window's cause and its number of touches. Only some runtimes end the last at exit."""
    return rows(
        trace,
        """SELECT cause, (SELECT count(*) FROM page_touches WHERE enclave_id = ?1
                          AND time_ns >= start_ns AND time_ns < end_ns)
           FROM (SELECT *, lead(start_ns, 1, 1 << 62) OVER (ORDER BY start_ns) AS end_ns
                 FROM page_windows WHERE enclave_id = ?1 AND cause != 'end')""",
        enclave_id,
    )
