import numpy as np
import pytest


@pytest.fixture
def recheck():
    """Prove an LP's answer from the data alone, with no allowance on the constraints."""

    def check(kind, lp, A, b, c, x_max=np.inf):
        m, n = np.shape(A)
        b, c, x_max = np.broadcast_to(b, m), np.broadcast_to(c, n), np.broadcast_to(x_max, n)
        sign = 1 if kind == "covering" else -1
        assert (sign * (A @ lp.x - b) >= 0).all()
        assert ((lp.x >= 0) & (lp.x <= x_max)).all()
        assert (lp.dual >= 0).all()
        excess = np.maximum(sign * (lp.dual @ A - c), 0)
        bound = b @ lp.dual - sign * x_max[excess > 0] @ excess[excess > 0]
        assert lp.value == pytest.approx(c @ lp.x, rel=1e-12, abs=0)
        assert (lp.lower, lp.upper)[::sign] == pytest.approx((bound, lp.value), rel=1e-9, abs=0)

    return check
