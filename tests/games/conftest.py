import pytest
from threadpoolctl import threadpool_limits

from multiweights.games import default, pivots


@pytest.fixture(autouse=True, scope="module")
def _one_blas_thread():
    """Spinning BLAS threads make parallel test runs many times slower."""
    with threadpool_limits(1, "blas"):
        yield


@pytest.fixture(params=["pivots", "self-play, then pivots", "self-play, then Newton steps"])
def route(request, monkeypatch):
    """Send small games down each of the routes that the default method has for any size."""
    if request.param != "pivots":
        monkeypatch.setattr(pivots, "is_small", lambda m, n: False)
    if request.param.endswith("Newton steps"):
        monkeypatch.setattr(default, "pivot_on_samples", lambda *_: None)
        monkeypatch.setattr(default, "_WORK_OF_A_STEP", 0)
