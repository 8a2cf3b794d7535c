"""Plain gradient descent on `loss_and_gradient`, beside the optimum that `LogisticRegression` finds."""

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import scale

from fastlogreg import LogisticRegression, loss_and_gradient

X, y = load_breast_cancer(return_X_y=True)
X, alpha = scale(X), 10.0


def objective(coef, intercept):
    loss, coef_gradient, intercept_gradient = loss_and_gradient(X, y, coef, intercept)
    return loss + alpha / 2 * coef @ coef, coef_gradient + alpha * coef, intercept_gradient


model = LogisticRegression(alpha=alpha).fit(X, y)
least = objective(model.coef_[0], model.intercept_[0])[0]

rate = 1 / (np.linalg.norm(X, 2) ** 2 / 4 + alpha)  # one over the greatest curvature, so every step descends
coef, intercept = np.zeros(X.shape[1]), 0.0
for step in range(1001):
    value, coef_gradient, intercept_gradient = objective(coef, intercept)
    if step % 200 == 0:
        print(f"step {step:4}: {value / least - 1:.1e} above the minimum")
    coef, intercept = coef - rate * coef_gradient, intercept - rate * intercept_gradient
print(f"LogisticRegression took {model.n_iter_[0]} iterations")
