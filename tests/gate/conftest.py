import pytest

from support.gate import EDL, service


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def base(tmp_path):
    return service(tmp_path / "base.db")


@pytest.fixture
def new(tmp_path):
    def write(**options):
        (tmp_path / "new.db").unlink(missing_ok=True)
        return service(tmp_path / "new.db", **options)

    return write


@pytest.fixture
def configure(tmp_path):
    return (tmp_path / "sgxperf.toml").write_text


@pytest.fixture
def edl(tmp_path):
    (tmp_path / "enclave.edl").write_text(EDL)
    return "enclave.edl"
