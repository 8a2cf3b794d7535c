"""Three species of iris from two measurements: the choice of penalty, and the decision boundary."""

from matplotlib import pyplot
from sklearn.datasets import load_iris
from sklearn.inspection import DecisionBoundaryDisplay

from fastlogreg import LogisticRegressionCV, plot

X, y = load_iris(return_X_y=True, as_frame=True)
X = X[["petal length (cm)", "petal width (cm)"]]
model = LogisticRegressionCV(alphas=20, selection="1se").fit(X, y)
print(f"Training accuracy {model.score(X, y):.1%}")

_, (left, right) = pyplot.subplots(1, 2, figsize=(11, 4.5), layout="constrained")
plot.cross_validation_curve(model, left)
DecisionBoundaryDisplay.from_estimator(
    model, X, response_method="predict", grid_resolution=300, alpha=0.3, ax=right
)
for species, name in enumerate(load_iris().target_names):
    right.scatter(*X[y == species].to_numpy().T, edgecolor="black", label=name)
right.legend()
pyplot.show()
