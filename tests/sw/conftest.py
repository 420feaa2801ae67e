import pytest

from hyperbound import kernels
from hyperbound.kernels import dispatch


@pytest.fixture(params=[False, True], ids=["plain", "tuned"])
def form(request, monkeypatch):
    """Runs a test on the plain kernels and on the compiled ones."""
    monkeypatch.setattr(dispatch, "threads", lambda: 3)
    with kernels.forced(request.param):
        yield
