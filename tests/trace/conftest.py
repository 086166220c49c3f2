import pytest

from support.traces import NEVER, TraceBuilder


@pytest.fixture
def sample(tmp_path):
    """A little of everything, as trace.db in its own folder."""
    with TraceBuilder(tmp_path / "trace.db") as trace:
        trace.update(
            "enclaves", 1, create_thread_id=1, create_start_ns=10**9 + 10, create_duration_ns=80
        )
        trace.main_image.function("ecall", "ecall_unused")
        trace.mark("phase", "serve", 95)
        worker, site = trace.thread(name="worker"), trace.site("app.c", 42, "main")
        with trace.ecall("ecall_put", 1_000, at_ns=100, site_id=site).aex(950):
            trace.ocall("ocall_seek", 100)
            with trace.ocall("ocall_write", 300):
                trace.ecall("ecall_back", 50, gap_ns=10)
            trace.main.sleep(200, at_ns=600)
        trace.ecall("ecall_put", 20, status=0x1003)
        with worker.ecall("ecall_serve", NEVER, at_ns=200):
            worker.wake(trace.main, 30, at_ns=700)
        trace.signal(10, 900, tid=101)
    return trace.path
