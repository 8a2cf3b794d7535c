"""Seeded data with an ordered outcome."""

import numpy as np


def ordered_sample(n_classes=4, n_rows=400, n_features=3, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_features))
    latent = X[:, :3] @ [1.0, -0.5, 0.2] + rng.logistic(size=n_rows)
    return X, np.digitize(latent, np.quantile(latent, np.arange(1, n_classes) / n_classes))
