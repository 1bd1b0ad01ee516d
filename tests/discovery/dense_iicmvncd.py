"""IICMVNCD exactly as printed, with dense one-hot matrices. Views are (d_v, n), labelled first."""

import numpy as np


def objective(X, W, A, Y, alpha, G, lambda_1, lambda_2):
    """Equation (3)."""
    Y_l, Y_u = np.hsplit(Y, [G.shape[1]])
    fit = sum(alpha[v] ** 2 * np.sum((X[v] - W[v] @ A[v] @ Y) ** 2) for v in range(len(X)))
    apart = sum(np.sum((g - y) ** 2) for g in G.T for y in Y_u.T)
    return fit + lambda_1 * np.sum((Y_l - G) ** 2) - lambda_2 * apart


def run(X, G, Y, lambda_1, lambda_2, iterations):
    """Algorithm 1. Returns Y, alpha and the objective after each iteration."""
    (k, n), n_l, views = Y.shape, G.shape[1], range(len(X))
    alpha, A, trace = np.full(len(X), 1 / len(X)), [np.eye(k) for _ in views], []
    for _ in range(iterations):
        svds = [np.linalg.svd(X[v] @ Y.T @ A[v].T, full_matrices=False) for v in views]
        W = [S @ Vt for S, _, Vt in svds]  # (5)
        A = [W[v].T @ X[v] @ Y.T @ np.linalg.inv(Y @ Y.T) for v in views]  # (7)
        M = [W[v] @ A[v] for v in views]
        b = np.diag(sum(alpha[v] ** 2 * M[v].T @ M[v] for v in views))
        Y = np.zeros((k, n))
        for i in range(n):
            c = sum(alpha[v] ** 2 * M[v].T @ X[v][:, i] for v in views)
            c += lambda_1 * G[:, i] if i < n_l else -lambda_2 * G.sum(axis=1)  # (9), (12)
            Y[np.argmin(b - 2 * c), i] = 1  # (10)
        r2 = np.array([np.sum((X[v] - M[v] @ Y) ** 2) for v in views])  # (14)
        alpha = (1 / r2) / np.sum(1 / r2)  # (15)
        trace.append(objective(X, W, A, Y, alpha, G, lambda_1, lambda_2))
    return Y, alpha, trace
