"""Every case, by group. Both asv and the figures command read this table."""

from .cases import CrossValidation, Fit, Heavy, Kernel, Path, Prediction, Sag, TenEpochs
from .group_lasso import GroupLasso
from .inference import QUESTIONS, FitAndSummary, OrdinalFit
from .searches import SearchOption
from .tables import GLUM, NarrowFit, TableFit, TableRow

# A case leaves out the solvers that cannot state it: liblinear takes neither softmax nor the elastic net,
# and the Cholesky and Gram solvers need room for a square matrix over the coefficients.
L2 = ("lbfgs", "newton-cg", "newton-cd", "sag", "saga")
L1 = ("newton-cd", "saga")
CHOLESKY, GRAM, LIBLINEAR = ("newton-cholesky",), ("newton-cd-gram",), ("liblinear",)

STOCHASTIC = [
    (dataset, penalty, (solver,), alpha)
    for dataset, alpha in {"dense": 10, "dense, 5 classes": 10, "text": 1, "text, 5 classes": 1}.items()
    for solver, penalty in [("sag", "L2"), ("saga", "L2"), ("saga", "L1"), ("saga", "elastic net")]
]

GROUPS = {
    "kernels": [
        Kernel(dataset)
        for dataset in ("tall", "tall, Fortran", "tall, float32", "tall, 10 classes", "long text")
    ],
    "l2": [
        Fit("iris", "L2", L2 + CHOLESKY),
        Fit("breast cancer", "L2", L2 + CHOLESKY + LIBLINEAR),
        Fit("digits", "L2", L2 + CHOLESKY),
        Fit("dense, 5 classes", "L2", L2 + CHOLESKY),
        Fit("mixed units", "L2", L2 + CHOLESKY + LIBLINEAR),
        Fit("tall, Fortran float32", "L2", L2 + CHOLESKY + LIBLINEAR),
        Fit("square", "L2", L2 + CHOLESKY + LIBLINEAR),
        Fit("wide", "L2", L2 + LIBLINEAR),
        Fit("categories", "L2", L2 + CHOLESKY + LIBLINEAR),
        Fit("text", "L2", L2 + LIBLINEAR),
        Fit("text, CSC counts", "L2", L2 + LIBLINEAR),
        Fit("text, 5 classes", "L2", L2),
        Fit("hashed text", "L2", L2),
    ],
    "l1": [
        Fit("breast cancer", "L1", L1 + GRAM + LIBLINEAR),
        Fit("digits", "L1", L1 + GRAM, alpha=10),
        Fit("mixed units", "L1", L1 + GRAM + LIBLINEAR, alpha=10),
        Fit("tall, Fortran float32", "L1", L1 + GRAM + LIBLINEAR, alpha=1000),
        Fit("dense, 30 classes", "L1", L1 + GRAM, alpha=3),
        Fit("wide", "L1", L1 + LIBLINEAR, alpha=5),
        Fit("text", "L1", L1 + LIBLINEAR),
        Fit("text, 5 classes", "L1", L1),
        Fit("dense, 5 classes", "elastic net", L1 + GRAM, alpha=10),
        Fit("text, CSC counts", "elastic net", L1, alpha=10),
    ],
    "heavy": [
        Heavy("clicks", "L2", ("newton-cg", "sag", *LIBLINEAR)),
        Heavy("clicks", "L1", ("newton-cd", *LIBLINEAR), alpha=3),
        Heavy("embeddings, 150 classes", "L2", ("lbfgs", "newton-cg"), alpha=0.1),
        Heavy("embeddings, 1,000 classes", "L2", ("lbfgs", "newton-cg"), alpha=0.1),
        Heavy("text, 50 classes", "L2", ("newton-cg", "sag"), alpha=0.1),
    ],
    "groups": [GroupLasso(dataset) for dataset in ("tall", "wide", "categories")],
    "searches": [SearchOption("text", "patience=2"), SearchOption("dense", "AUC")],
    "epochs": [TenEpochs(*arguments) for arguments in STOCHASTIC],
    "sag": [Sag(*arguments) for arguments in STOCHASTIC],
    "cv": [
        CrossValidation(dataset, penalty)
        for dataset in ("small dense", "dense", "dense, 5 classes")
        for penalty in ("L2", "L1")
    ],
    "prediction": [
        Prediction("dense", "array row"),
        Prediction("dense", "DataFrame row"),
        Prediction("tall", "batch"),
        Prediction("tall, 10 classes", "batch"),
        Prediction("long text", "batch"),
        Prediction("embeddings, 1,000 classes", "batch"),
    ],
    "path": [Path("wide"), Path("text")],
    "tables": [
        TableFit("customers", "table", rivals=("one-hot", *GLUM)),
        TableFit("access requests", "table"),
        TableFit("clicks", "table"),
        *(TableRow(dataset, "table row") for dataset in ("customers", "access requests", "clicks")),
    ],
    "narrow": [NarrowFit("200 MB", "int8"), NarrowFit("200 MB, Fortran", "int8")],
    "inference": [FitAndSummary("100,000 x 20", "summary"), OrdinalFit("10,000 x 20, 5 grades", "ordinal")],
    "questions": QUESTIONS,
}
