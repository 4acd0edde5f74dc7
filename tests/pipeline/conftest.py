import socket

import pytest
from support import create_image_directory, create_small_study


@pytest.fixture(scope="session")
def finished_study(tmp_path_factory):
    study = create_small_study(tmp_path_factory.mktemp("finished"), methods=["openmax", "own"])
    study.run_forked()
    return study


@pytest.fixture(scope="session")
def finished_photo_study(tmp_path_factory):
    config = {"benchmarks": None, "images": "photos", "size": 8, "methods": ["softmax"]}
    study = create_small_study(tmp_path_factory.mktemp("photos"), **config)
    create_image_directory(study.path / "photos", dict.fromkeys("abc", 25))
    study.run_forked()
    return study


@pytest.fixture
def study(finished_study, tmp_path):
    """A copy of a finished study of OpenMax and a user's center loss, on the digits."""
    return finished_study.copy_to(tmp_path / "study")


@pytest.fixture
def photo_study(finished_photo_study, tmp_path):
    """A copy of a finished study of SoftMax, on the image directory `photos`."""
    return finished_photo_study.copy_to(tmp_path / "photo study")


@pytest.fixture(scope="module")
def blocked_network():
    """Make every download fail: the proxy is a local port that is bound but does not listen."""
    with socket.socket() as proxy_socket, pytest.MonkeyPatch.context() as monkeypatch:
        proxy_socket.bind(("127.0.0.1", 0))
        for name in ("http_proxy", "https_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{proxy_socket.getsockname()[1]}")
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        yield
