import pytest


@pytest.fixture
def trace(tmp_path):
    return tmp_path / "trace.db"
