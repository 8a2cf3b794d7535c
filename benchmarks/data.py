"""scikit-learn's bundled data sets, and seeded generators with the hard features of real data."""

from functools import lru_cache, partial

import numpy as np
from scipy import sparse
from sklearn import datasets
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import OneHotEncoder, normalize


def _labels(rng, X, n_classes, informative):
    """Draw from a softmax model of some of the columns, noisy enough that the classes overlap."""
    shape = (X.shape[1], n_classes)
    margins = X @ (rng.standard_normal(shape) * (rng.random(shape) < informative)).astype(X.dtype)
    margins = 2 * (margins - margins.mean(axis=0)) / margins.std(axis=0)
    return (margins + rng.gumbel(size=margins.shape)).argmax(axis=1)


def correlated(n_rows, n_columns, n_classes=2, dtype=np.float64, order="C"):
    """Columns of about unit variance, half of which comes from ten shared factors."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, n_columns), dtype) * 0.5**0.5
    X += rng.standard_normal((n_rows, 10), dtype) @ (rng.standard_normal((10, n_columns), dtype) * 0.05**0.5)
    return np.asarray(X, order=order), _labels(rng, X, n_classes, informative=min(0.5, 50 / n_columns))


def mixed_units(n_rows, n_columns, n_classes=2):
    """An unscaled table: off-centre columns in units from 0.01 to 10,000, and ten rare indicators."""
    rng = np.random.default_rng(1)
    X, y = correlated(n_rows, n_columns, n_classes)
    X[:, :10] = X[:, :10] > 2.5
    X[:, 10:] += rng.uniform(0, 5, n_columns - 10)
    X[:, 10:] *= np.geomspace(1e-2, 1e4, n_columns - 10)
    return X, y


def _zipf_counts(rng, n_rows, n_columns, draws):
    """Each row counts `draws` draws, with column j drawn in proportion to 1 / (j + 1)."""
    frequencies = 1 / np.arange(1, n_columns + 1)
    columns = rng.choice(n_columns, n_rows * draws, p=frequencies / frequencies.sum())
    rows = np.repeat(np.arange(n_rows), draws)
    return sparse.csr_matrix((np.ones(len(rows)), (rows, columns)), shape=(n_rows, n_columns))


def words(n_rows, vocabulary, n_classes=2, tfidf=True, layout="csr"):
    """Documents of 100 Zipf-distributed words, as TF-IDF or as raw counts."""
    rng = np.random.default_rng(2)
    counts = _zipf_counts(rng, n_rows, vocabulary, draws=100)
    weighted = TfidfTransformer().fit_transform(counts)
    return (weighted if tfidf else counts).asformat(layout), _labels(rng, weighted, n_classes, 0.1)


def categories(n_rows):
    """Eight one-hot fields of 4 to 512 levels, most of them rare."""
    rng = np.random.default_rng(3)
    X = sparse.hstack([_zipf_counts(rng, n_rows, 4 << field, draws=1) for field in range(8)], format="csr")
    return X, _labels(rng, X, 2, informative=0.5)


def clicks(n_rows):
    """Ten one-hot fields of up to 30,000 levels. Every other one is nested in the one before it."""
    rng = np.random.default_rng(5)
    fine = [(size ** rng.random(n_rows)).astype(int) for size in (30, 300, 3_000, 10_000, 30_000)]
    X = OneHotEncoder().fit_transform(np.column_stack([codes // step for codes in fine for step in (10, 1)]))
    return X, _labels(rng, X, 2, informative=0.5)


def embeddings(n_rows, n_columns, n_classes):
    """float32 rows of unit length about a centre for each class, with falling variances."""
    rng = np.random.default_rng(6)
    y = np.arange(n_rows) % n_classes
    X = 0.5 * rng.standard_normal((n_classes, n_columns))[y] + rng.standard_normal((n_rows, n_columns)) + 0.5
    mixing = rng.standard_normal((n_columns, n_columns)) / np.sqrt(np.arange(1, n_columns + 1))[:, None]
    return normalize(X @ mixing).astype(np.float32), y


GENERATORS = {
    "iris": partial(datasets.load_iris, return_X_y=True),
    "breast cancer": partial(datasets.load_breast_cancer, return_X_y=True),
    "digits": partial(datasets.load_digits, return_X_y=True),
    "small dense": partial(correlated, 3_000, 40),
    "dense": partial(correlated, 20_000, 100),
    "dense, 5 classes": partial(correlated, 10_000, 50, 5),
    "tall": partial(correlated, 400_000, 100),
    "tall, Fortran": partial(correlated, 400_000, 100, order="F"),
    "tall, float32": partial(correlated, 400_000, 100, dtype=np.float32),
    "tall, Fortran float32": partial(correlated, 400_000, 100, dtype=np.float32, order="F"),
    "tall, 10 classes": partial(correlated, 400_000, 100, 10),
    "dense, 30 classes": partial(correlated, 5_000, 50, 30),
    "square": partial(correlated, 2_000, 2_000),
    "wide": partial(correlated, 500, 5_000),
    "mixed units": partial(mixed_units, 50_000, 40),
    "categories": partial(categories, 50_000),
    "text": partial(words, 10_000, 20_000),
    "text, CSC counts": partial(words, 10_000, 20_000, tfidf=False, layout="csc"),
    "text, 5 classes": partial(words, 5_000, 10_000, 5),
    "hashed text": partial(words, 2_000, 2**20, 3),
    "clicks": partial(clicks, 200_000),
    "embeddings, 150 classes": partial(embeddings, 7_500, 256, 150),
    "embeddings, 1,000 classes": partial(embeddings, 10_000, 256, 1000),
    "text, 50 classes": partial(words, 10_000, 50_000, 50),
    "long text": partial(words, 100_000, 50_000),
}


@lru_cache(maxsize=1)
def load(name):
    return GENERATORS[name]()
