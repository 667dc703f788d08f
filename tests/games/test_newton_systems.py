import numpy as np
import pytest
from scipy import sparse

from multiweights.games import normal
from multiweights.games.newton import NewtonSystem


def carry_on():
    pass


def check_normal_equations(system, matrix, rtol):
    rng, (m, n) = np.random.default_rng(0), matrix.shape
    weights, diagonal, right = rng.random(n), rng.uniform(0.1, 1, m), rng.uniform(1, 2, m)
    answer = system.factor(weights, diagonal)(right)
    reached = matrix @ (weights * (answer @ matrix)) + diagonal * answer
    np.testing.assert_allclose(reached, right, rtol)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("size", [70, 400])
@pytest.mark.parametrize("in_pieces", [False, True])
def test_dense_normal_equations(order, size, in_pieces, monkeypatch):
    if in_pieces:
        monkeypatch.setattr(normal, "_LARGEST_IN_ONE_CALL", 0)
        monkeypatch.setattr(normal, "_PANEL", 8)
    matrix = np.asarray(np.random.default_rng(1).standard_normal((size, 2 * size)), order=order)
    system = normal.DenseEquations(matrix, carry_on)
    check_normal_equations(system, matrix, 1e-9 if size < normal._SMALLEST_ROUGH else 1e-3)


@pytest.mark.parametrize("density", [0, 0.003, 0.01, 0.03, 0.5])
def test_sparse_normal_equations(density):
    matrix = sparse.random_array((300, 340), density=density, rng=np.random.default_rng(2))
    check_normal_equations(normal.SparseEquations(matrix, carry_on), matrix.toarray(), 1e-9)


def test_double_precision_takes_over_when_single_fails():
    rng = np.random.default_rng(3)
    matrix = 30 * rng.standard_normal((400, 20))
    matrix[:, 0] *= 100
    check_normal_equations(normal.DenseEquations(matrix, carry_on), matrix, 1e-4)


@pytest.mark.parametrize("shape", [(30, 50), (50, 30)])
def test_a_newton_system_is_solved_from_either_side(shape):
    rng = np.random.default_rng(4)
    matrix = rng.standard_normal(shape)
    (rows, p), (columns, q) = (rng.uniform(0.1, 1, (2, size)) for size in shape)
    dx, du, dy, dw = NewtonSystem(matrix, carry_on).factor(rows, columns, 0.3, -0.2)(p, q)
    np.testing.assert_allclose(rows * dx - matrix @ dy + du, p)
    np.testing.assert_allclose(columns * dy + dx @ matrix - dw, q)
    np.testing.assert_allclose([dx.sum(), dy.sum()], [0.3, -0.2])
