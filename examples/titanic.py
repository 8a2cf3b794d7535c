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
table = table.rename(columns=str.lower).dropna(subset="age")
y = table["survived"].astype(int)
X = pd.DataFrame(
    {
        "female": table["sex"] == "female",
        "second class": table["pclass"] == 2,
        "third class": table["pclass"] == 3,
        "ten years older": table["age"] / 10,
    }
)

for columns in (X[["female"]], X):
    result = summary(LogisticRegression(alpha=0).fit(columns, y), columns, y)
    print(result, end="\n\n")
plot.odds_ratios(result)
pyplot.show()
