"""RBF support vector machines that share their kernel values: two solvers, one sum.

Each solver takes the rows `X`, (n_rows, n_inputs), and two (n_rows, n_machines) arrays:
the side that each row is on, as `signs` of ±1, and the `costs` of its margin errors.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import minimize
from sklearn.svm import SVC
from sklearn.utils import gen_batches

from sklearn_segclass._core.jit import kernel
from sklearn_segclass._core.rows import priority_sample
from sklearn_segclass._core.typing import Array

SHARED_KERNEL_ROWS = 5000  # their kernel matrix is as large as libsvm's own cache
_TILE_ROWS, _TILE_VECTORS = 64, 512  # kernel values that stay in the second-level cache
_MOST_ROWS, _PRECONDITIONER_ROWS = 100_000, 4000
_RIDGE, _MAX_ITER = 1e-4, 50
_HALVINGS, _TAYLOR_TERMS, _LEAST_EXPONENT = 8, 8, -50.0


class Machines(NamedTuple):
    """Decision functions, as weighted sums of kernels on some of the training rows."""

    support: Array  # (n_vectors,): indices of rows
    coefficients: Array  # (n_vectors, n_machines)
    intercepts: Array  # (n_machines,)


def kernel_sums(X: Array, vectors: Array, gamma: float, coefficients: Array) -> Array:
    """Return ``rbf_kernel(X, vectors, gamma) @ coefficients``, a tile at a time.

    `coefficients` is (n_vectors, n_machines), and the result (n_rows, n_machines).
    """
    left, right = _factors(X, vectors, gamma)
    sums = np.zeros((len(X), coefficients.shape[1]))
    for start in range(0, len(vectors), _TILE_VECTORS):
        part = slice(start, start + _TILE_VECTORS)
        columns = right[part].T.copy()
        for rows in gen_batches(len(X), _TILE_ROWS):
            sums[rows] += _exp(left[rows] @ columns) @ coefficients[part]
    return sums


def solve_exactly(X: Array, signs: Array, costs: Array, gamma: float) -> Machines:
    """Train each machine with libsvm."""
    is_shared = len(X) <= SHARED_KERNEL_ROWS
    table = _kernel_matrix(X, X, gamma, np.float64) if is_shared else X
    svm = SVC(kernel="precomputed" if is_shared else "rbf", gamma=gamma, random_state=0)
    coefficients, intercepts = np.zeros(signs.shape), signs[0].astype(float)
    for k in np.flatnonzero(np.ptp(signs, axis=0)):
        svm.fit(table, signs[:, k], costs[:, k].copy())
        coefficients[svm.support_, k] = svm.dual_coef_[0]
        intercepts[k] = svm.intercept_[0]
    support = np.flatnonzero(coefficients.any(axis=1))
    return Machines(support, coefficients[support], intercepts)


def solve_on_landmarks(
    X: Array, signs: Array, costs: Array, gamma: float, n_landmarks: int, seed: int
) -> Machines:
    """Minimise the squared hinge loss over kernels on a sample of rows (Nyström)."""
    importance = costs.mean(axis=1)
    support, _ = priority_sample(importance, n_landmarks, seed)
    rows, weights = priority_sample(importance, _MOST_ROWS, seed)
    signs = signs[rows].astype(np.float32)
    costs = (costs[rows] * (weights / importance[rows])[:, None]).astype(np.float32)

    # A constant added to the kernel stands for the intercept.
    values = _kernel_matrix(X[rows], X[support], gamma, np.float32)
    values += 1
    penalty: Array = _kernel_matrix(X[support], X[support], gamma, np.float64) + 1
    penalty += _RIDGE * np.eye(len(support))

    # In coordinates that whiten a typical Hessian, few steps are enough.
    stride = -(-len(rows) // _PRECONDITIONER_ROWS)
    scaled = values[::stride] * np.sqrt(stride * weights[::stride, None])
    root = cholesky(penalty + scaled.T @ scaled / 2)
    basis = solve_triangular(root, np.eye(len(support)))

    def objective(point: Array) -> tuple[float, Array]:
        coefficients = basis @ point.reshape(len(support), -1)
        margins = signs * (values @ coefficients.astype(np.float32))
        hinge = np.maximum(1 - margins, 0)
        weighted, penalized = costs * hinge, penalty @ coefficients
        loss = (weighted * hinge).sum(dtype=float) + (coefficients * penalized).sum()
        gradient = penalized - ((weighted * signs).T @ values).T
        return loss / 2, (basis.T @ gradient).ravel()

    start, options = np.zeros(len(support) * signs.shape[1]), {"maxiter": _MAX_ITER}
    best = minimize(
        objective, start, jac=True, method="L-BFGS-B", tol=1e-5, options=options
    )
    coefficients = basis @ best.x.reshape(len(support), -1)
    return Machines(support, coefficients, coefficients.sum(axis=0))


def _factors(X: Array, Y: Array, gamma: float) -> tuple[Array, Array]:
    """Return (n, d + 2) and (m, d + 2) rows whose products are -gamma |x - y|²."""
    x_norms, y_norms = np.einsum("ij,ij->i", X, X), np.einsum("ij,ij->i", Y, Y)
    left = np.column_stack([X, x_norms, np.ones(len(X))])
    return left, gamma * np.column_stack([2 * Y, -np.ones(len(Y)), -y_norms])


def _kernel_matrix(X: Array, Y: Array, gamma: float, dtype: type) -> Array:
    """Return the (n, m) kernel values between (n, d) and (m, d) rows."""
    left, right = _factors(X, Y, gamma)
    values: Array = np.empty((len(X), len(Y)), dtype)
    for rows in gen_batches(len(X), _TILE_ROWS):
        values[rows] = _exp(left[rows] @ right.T)
    return values


def _exp(exponents: Array) -> Array:
    """Return the exponential of a contiguous array, which is overwritten."""
    _exp_in_place(exponents.reshape(-1))
    return exponents


@kernel
def _exp_in_place(values: Array) -> None:
    """Take exp(x) = exp(x / 256)²⁵⁶ of (n,) values up to 0, by a Taylor series.

    This vectorises with AVX2, where prediction by NumPy's would take 1.8 times as long.
    """
    for i in range(len(values)):
        x, power = max(values[i], _LEAST_EXPONENT) / 2**_HALVINGS, 1.0
        for k in range(_TAYLOR_TERMS):
            power = 1 + x * (1 / (_TAYLOR_TERMS - k)) * power
        for _ in range(_HALVINGS):
            power *= power
        values[i] = power
