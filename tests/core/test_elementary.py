import math
from fractions import Fraction

import numpy as np

from multiweights._core.arrays import OutMatrix, Vector
from multiweights._core.elementary import exp, exp_remainder, log, log1p, small_exp_remainder
from multiweights._core.jit import kernel


@kernel
def evaluate(x: Vector, out: OutMatrix):
    for i in range(len(x)):
        out[0, i], out[1, i], out[2, i] = exp(x[i]), log(x[i]), log1p(x[i])
        out[3, i], out[4, i] = exp_remainder(x[i]), small_exp_remainder(x[i])


def values(x):
    evaluate(np.asarray(x, float), out := np.empty((5, len(x))))
    return out


def test_exp_and_log_are_good_to_the_last_places():
    rng = np.random.default_rng(0)
    x = np.r_[rng.uniform(-599, 709, 50_000), rng.normal(size=50_000)]
    np.testing.assert_array_max_ulp(values(x)[0], np.exp(x), 2)
    x = np.exp(x)
    np.testing.assert_array_max_ulp(values(x)[1], np.log(x), 2)
    x = np.r_[x, -x[x < 1]]
    np.testing.assert_array_max_ulp(values(x)[2], np.log1p(x), 3)


def test_the_remainder_has_no_cancellation():
    x = np.r_[np.linspace(-1, 1, 200), 1e-100, -1e-9]
    exact = [float(sum(Fraction(v) ** k / math.factorial(k) for k in range(2, 25))) for v in x]
    np.testing.assert_allclose(values(x)[3], exact, rtol=1e-14)
    np.testing.assert_allclose(values(x)[4], exact, rtol=2e-15)


def test_the_ends():
    assert values([-601, -np.inf, 0])[0].tolist() == [0, 0, 1]
    assert values([0, 1])[1].tolist() == [-np.inf, 0]
