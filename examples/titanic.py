"""The odds of surviving the Titanic by sex, alone and then allowing for class and age.

Usage: python titanic.py [FILE.csv]

The file needs the columns Survived, Sex, Pclass and Age. Without one, the list is fetched from OpenML.
It was compiled by Thomas Cason from Encyclopedia Titanica.
"""

import sys

import pandas as pd
from matplotlib import pyplot
from sklearn.datasets import fetch_openml

from fastlogreg import LogisticRegression, plot, summary

table = pd.read_csv(sys.argv[1]) if sys.argv[1:] else fetch_openml("titanic", version=1).frame
table = table.rename(columns=str.lower).astype({"pclass": "category"})
y = table["survived"]

# Each level is compared with its column's first. A fifth of the ages are unknown, and get a flag.
for X in (table[["sex"]], table[["sex", "pclass", "age"]]):
    result = summary(LogisticRegression(alpha=0, missing="indicator").fit(X, y), X, y)
    print(result, end="\n\n")
plot.odds_ratios(result)
pyplot.show()
