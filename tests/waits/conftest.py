import pytest

from support.traces import TraceBuilder


@pytest.fixture
def trace(tmp_path):
    return TraceBuilder(tmp_path / "trace.db", mode="hardware")
