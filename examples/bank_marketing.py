"""Who subscribes to a term deposit? Chosen columns, a confusion matrix, odds ratios and a test of fit.

Usage: python bank_marketing.py bank-additional-full.csv

The file is in the UCI Machine Learning Repository's Bank Marketing set (Moro, Cortez and Rita, 2014).
"""

import sys

import pandas as pd
from matplotlib import pyplot
from sklearn.inspection import permutation_importance
from sklearn.metrics import ConfusionMatrixDisplay
from sklearn.model_selection import train_test_split

from fastlogreg import LogisticRegression, hosmer_lemeshow, plot, summary

if len(sys.argv) != 2:
    sys.exit(__doc__)
table = pd.read_csv(sys.argv[1], sep=";")
# A call's duration is known only once it is over, so it cannot help to choose whom to call.
X, y = table.drop(columns=["y", "duration"]), table["y"]

# Choose columns on one half and test them on the other: choosing on the same rows would bias the p-values.
X_choose, X_test, y_choose, y_test = train_test_split(X, y, test_size=0.5, stratify=y, random_state=0)
whole = LogisticRegression().fit(X_choose, y_choose)
harm = permutation_importance(whole, X_choose, y_choose, scoring="neg_log_loss", n_repeats=2, random_state=0)
chosen = X.columns[harm.importances_mean.argsort()[::-1][:6]]

explained = LogisticRegression(alpha=0).fit(X_test[chosen], y_test)
result = summary(explained, X_test[chosen], y_test)
print(result, hosmer_lemeshow(y_test, explained.predict_proba(X_test[chosen])), sep="\n\n")

_, (left, right) = pyplot.subplots(1, 2, figsize=(12, 4.5), layout="constrained")
plot.odds_ratios(result, left)
predictor = LogisticRegression().fit(X_choose[chosen], y_choose)
ConfusionMatrixDisplay.from_estimator(predictor, X_test[chosen], y_test, ax=right, colorbar=False)
pyplot.show()
