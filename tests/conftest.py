import pytest
from hypothesis import settings

from tests import helpers

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def user_folder(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("presets")
    monkeypatch.setenv("STREAM_ASA_PRESETS", str(folder))
    return folder


@pytest.fixture(scope="session")
def faulty_plugins():
    """The environment of a process in which the plugins of tests/outside are installed."""
    return {"PYTHONPATH": str(helpers.DATA.parent / "outside")}


@pytest.fixture(scope="session")
def parts():
    """The four real recordings that the demo is mixed from."""
    return {kind: helpers.read(helpers.DATA / f"{kind}.flac") for kind in helpers.KINDS}


@pytest.fixture(scope="session")
def mix(parts):
    return sum(parts.values())
