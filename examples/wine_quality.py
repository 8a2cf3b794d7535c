"""Wine quality as an ordinal outcome: the odds of a higher grade, per standard deviation of each measure.

Usage: python wine_quality.py winequality-red.csv

The file is in the UCI Machine Learning Repository's Wine Quality set (Cortez and others, 2009).
"""

import sys

import pandas as pd
from matplotlib import pyplot
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fastlogreg import OrdinalLogisticRegression, plot, summary

if len(sys.argv) != 2:
    sys.exit(__doc__)
table = pd.read_csv(sys.argv[1], sep=None, engine="python")  # commas or semicolons
X, y = pd.get_dummies(table.drop(columns="quality"), drop_first=True), table["quality"]
X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)

model = make_pipeline(StandardScaler(), OrdinalLogisticRegression(alpha=0)).fit(X_train, y_train)
result = summary(model, X_train, y_train)
misses = abs(model.predict(X_test) - y_test)
print(result)
print(f"Held out: {(misses == 0).mean():.0%} graded exactly, {(misses <= 1).mean():.0%} within one grade")
plot.odds_ratios(result)
pyplot.show()
