import pytest

from support.methods import build_process


@pytest.fixture(scope="session")
def app(tmp_path_factory):
    return build_process(tmp_path_factory.mktemp("process"))
