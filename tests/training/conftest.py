import pytest

from osrbench.training import optimizers, precision


@pytest.fixture
def set_autocast_dtype(monkeypatch):
    """Return a function that overrides the hardware's autocast dtype."""

    def set_dtype(dtype):
        for module in (precision, optimizers):
            monkeypatch.setattr(module, "get_autocast_dtype", lambda device: dtype)

    return set_dtype
