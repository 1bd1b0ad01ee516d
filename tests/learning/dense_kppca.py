"""k-PPCAs written down literally, with d x d matrices in float64. It is the test oracle."""

import numpy as np


class DenseKPPCA:
    def __init__(self, q=10, noise_variance=0.01, tau=1.96, iterations=10):
        self.q, self.noise, self.tau, self.iterations = q, noise_variance, tau, iterations
        self.models = {}

    def standardise(self, x):
        return (np.asarray(x, np.float64) - self.mean) / self.std / np.sqrt(x.shape[1])

    def estimate(self, x):
        mean = x.sum(axis=0) / len(x)  # (9)
        covariance = (x - mean).T @ (x - mean) / max(len(x) - 1, 1)  # (10)
        v, s2, _ = np.linalg.svd(covariance)  # (4)
        loadings, d2 = v[:, : self.q].T, np.diag(s2[: self.q])
        sigma = loadings.T @ d2 @ loadings + self.noise * np.eye(len(mean))  # (11)
        return mean, np.linalg.inv(sigma)

    def distance(self, x, k):
        mean, inverse = self.models[k]
        centred = x - mean
        return np.sum(centred @ inverse * centred, axis=1)  # (6)

    def distances(self, x):
        return np.stack([self.distance(x, k) for k in self.models], axis=1)

    def add_session(self, x, y):
        if not self.models:
            self.mean, self.std = x.mean(axis=0, dtype=np.float64), x.std(axis=0, dtype=np.float64)
        x, labelled, new = self.standardise(x), y >= 0, np.unique(y[y >= 0])
        for k in new:  # Algorithm 1
            self.models[k] = self.estimate(x[y == k])
        for iteration in range(self.iterations):  # Algorithm 2
            assigned = y.copy()
            nearest = self.distances(x[~labelled]).argmin(axis=1)  # (8)
            assigned[~labelled] = np.array(list(self.models))[nearest]
            for k in new:
                rows, sure = x[assigned == k], labelled[assigned == k]
                r = self.distance(rows, k)
                kept = sure | (iteration == 0) | (r <= r.mean() + self.tau * r.std())
                self.models[k] = self.estimate(rows[kept])
        return self

    def predict(self, x):
        return np.array(list(self.models))[self.distances(self.standardise(x)).argmin(axis=1)]
