"""The words that tell two newsgroups apart, in the order that an L1 penalty lets them in.

Usage: python text_path.py [FILE.npz]

The file holds word counts as the CSR arrays data, indices, indptr and shape, and labels in y, of which the
first two are used. Without one, two of the 20 Newsgroups (Ken Lang, 1995) are fetched.
"""

import sys

import numpy as np
from matplotlib import pyplot
from scipy.sparse import csr_array
from sklearn.datasets import fetch_20newsgroups
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

from fastlogreg import logistic_path, plot

if sys.argv[1:]:
    file = np.load(sys.argv[1])
    counts = csr_array((file["data"], file["indices"], file["indptr"]), shape=tuple(file["shape"]))
    rows = np.isin(file["y"], np.unique(file["y"])[:2])
    counts, y, words = counts[rows], file["y"][rows], None
else:
    texts, y = fetch_20newsgroups(categories=["rec.autos", "sci.space"], remove=("headers",), return_X_y=True)
    vectorizer = CountVectorizer()
    counts, words = vectorizer.fit_transform(texts), vectorizer.get_feature_names_out()

path = logistic_path(TfidfTransformer().fit_transform(counts), y, alphas=50, eps=0.02)
for alpha, coef in zip(path.alphas[::7], path.coefs[::7], strict=True):
    print(f"alpha {alpha:8.3f}: {np.count_nonzero(coef):4} of {coef.size} words")
plot.coefficient_path(path, feature_names=words)
pyplot.show()
