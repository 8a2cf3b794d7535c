"""After joins and shuffles, Dask rows are paired rightly or refused. Data that kept its order is fitted."""

import numpy as np
import pandas as pd
import pytest
from cluster import local_client
from numpy.testing import assert_allclose, assert_array_equal
from problems import make_data

from fastlogreg import LogisticRegression, LogisticRegressionCV

dask = pytest.importorskip("dask")
dd = pytest.importorskip("dask.dataframe")

NAMES = ["a", "b"]
X, y = make_data(400, 2)
RANDOM = np.random.default_rng(0)
ROWS = pd.DataFrame(X, columns=NAMES).assign(
    y=y, id=RANDOM.permutation(400), group=RANDOM.integers(9, size=400), w=RANDOM.random(400)
)
MODEL = LogisticRegression().fit(ROWS[NAMES], y)
WITH_OFFSET = LogisticRegression().fit(ROWS[NAMES], y, ROWS.w, ROWS.w)
pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names")

REORDERED = {
    "join": lambda left, right: left.merge(right, on="id"),
    "join by tasks": lambda left, right: left.merge(right, on="id", shuffle_method="tasks"),
    "join and more": lambda left, right: left.merge(right, on="id").fillna(0).replace(-9, 0).astype(float),
    "sort with ties": lambda left, right: left.merge(right, on="id").set_index("group"),
}
APART = {
    "persisted": lambda X, y: (X.persist(), y.persist()),
    "X persisted": lambda X, y: (X.persist(), y),
    "arrays": lambda X, y: (X.values, y.values),
    "persisted arrays": lambda X, y: (X.values.persist(), y.values.persist()),
    "y computed": lambda X, y: (X, y.compute()),
    "X persisted, y an array": lambda X, y: (X.persist(), y.compute().to_numpy()),
    "persisted, then arrays": lambda X, y: (X.persist().values, y.persist().values),
    "X a persisted array": lambda X, y: (X.values.persist().astype(float), y.compute()),
    "X computed": lambda X, y: (X.compute(), y),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    dd.from_pandas(ROWS.drop(columns="b"), 4).to_parquet(folder / "left")
    dd.from_pandas(ROWS[["id", "b"]].sort_values("id", ignore_index=True), 4).to_parquet(folder / "right")
    dd.from_pandas(ROWS, 4).to_parquet(folder / "whole")
    dd.from_pandas(ROWS, 4).to_csv(folder / "*.csv", index=False)
    return folder


def reordered(folder, kind="join"):
    return REORDERED[kind](dd.read_parquet(folder / "left"), dd.read_parquet(folder / "right"))


def assert_paired(X, y):
    assert_allclose(LogisticRegression().fit(X, y).coef_, MODEL.coef_, atol=1e-3)
    assert MODEL.score(X, y) == pytest.approx(MODEL.score(ROWS[NAMES], ROWS.y))


def assert_refused(*data, **more):
    for use in LogisticRegression().fit, MODEL.score:
        with pytest.raises(ValueError, match="different order"):
            use(*data, **more)


@pytest.mark.parametrize("form", APART)
@pytest.mark.parametrize("kind", REORDERED)
def test_columns_taken_apart_are_refused(folder, kind, form):
    table = reordered(folder, kind)
    assert_refused(*APART[form](table[NAMES], table.y))


@pytest.mark.parametrize("name", ["sample_weight", "offset"])
@pytest.mark.parametrize("take", [lambda w: w.persist(), lambda w: w.values, lambda w: w.compute()])
def test_weights_and_offsets_taken_apart_are_refused(folder, name, take):
    table = reordered(folder)
    assert_refused(table[NAMES], table.y, **{name: take(table.w)})


@pytest.mark.parametrize("kind", REORDERED)
def test_columns_of_one_table_stay_paired(folder, kind):
    table = reordered(folder, kind)
    data = table[NAMES], table.y, table.w, table.w
    assert_allclose(LogisticRegression().fit(*data).coef_, WITH_OFFSET.coef_, atol=1e-3)
    assert WITH_OFFSET.score(*data) == pytest.approx(WITH_OFFSET.score(ROWS[NAMES], y, ROWS.w, ROWS.w))


@pytest.mark.parametrize("kind", REORDERED)
def test_columns_persisted_in_one_call_stay_paired(folder, kind):
    table = reordered(folder, kind)
    assert_paired(*dask.persist(table[NAMES], table.y))


def test_cross_validation_keeps_its_input_paired(folder):
    table, search = reordered(folder), LogisticRegressionCV(alphas=[1.0], cv=2)
    assert_allclose(search.fit(table[NAMES], table.y).coef_, MODEL.coef_, atol=1e-3)
    with pytest.raises(ValueError, match="different order"):
        search.fit(table[NAMES].values, table.y.values)


@pytest.mark.parametrize("form", ["arrays", "y computed", "X computed", "persisted"])
def test_a_persisted_join_may_be_taken_apart(folder, form):
    table = reordered(folder).persist()
    assert_paired(*APART[form](table[NAMES], table.y))


@pytest.mark.parametrize("form", APART)
@pytest.mark.parametrize("source", ["pandas", "csv", "filtered parquet"])
def test_tables_that_kept_their_order_may_be_taken_apart(folder, source, form):
    table = dd.read_csv(folder / "*.csv") if source == "csv" else dd.read_parquet(folder / "whole")
    table = {"pandas": dd.from_pandas(ROWS, 4), "filtered parquet": table[table.w >= 0]}.get(source, table)
    assert_paired(*APART[form](table[NAMES], table.y))


@pytest.mark.parametrize("form", ["persisted", "y computed"])
def test_a_sorted_unique_index_settles_the_order(folder, form):
    table = reordered(folder).set_index("id")
    assert_paired(*APART[form](table[NAMES], table.y))


def test_a_shuffle_that_only_gives_a_number_is_harmless():
    table = dd.from_pandas(ROWS, 4)
    assert_paired(table[NAMES] + 0 * table.shuffle("group").w.sum(), y)


def test_the_same_labels_in_another_order_are_refused():
    mixed = ROWS.sample(frac=1, random_state=0)
    assert_refused(dd.from_pandas(mixed[NAMES], 4), mixed.y)  # from_pandas sorts
    assert_refused(dd.from_pandas(ROWS, 4).shuffle("id")[NAMES].persist(), ROWS.y)
    assert_paired(dd.from_pandas(mixed[NAMES], 4, sort=False), mixed.y)


@pytest.mark.parametrize("form", APART)
def test_a_plain_shuffle_taken_apart_is_never_mispaired(form):
    table = dd.from_pandas(ROWS.sample(frac=1, random_state=0), 4, sort=False).shuffle("id")
    try:
        assert_paired(*APART[form](table[NAMES], table.y))  # an index may show that two runs agreed
    except ValueError as error:
        assert "different order" in str(error)


@pytest.mark.parametrize("kind", REORDERED)
def test_predictions_line_up_with_their_frame(folder, kind):
    table = reordered(folder, kind)
    rows = table.assign(
        label=MODEL.predict(table[NAMES]), chance=WITH_OFFSET.predict_proba(table[NAMES], table.w)[1]
    ).compute()
    assert_array_equal(rows.label, MODEL.predict(rows[NAMES]))
    assert_allclose(rows.chance, WITH_OFFSET.predict_proba(rows[NAMES], rows.w)[:, 1])
    with pytest.raises(ValueError, match="different order"):
        WITH_OFFSET.predict(table[NAMES], table.w.compute())


def test_on_a_cluster(folder):
    with local_client():
        table, plain = reordered(folder), dd.read_csv(folder / "*.csv")
        assert_paired(table[NAMES], table.y)
        for form in APART.values():
            assert_refused(*form(table[NAMES], table.y))
        for mixed in plain.shuffle("id"), plain.sort_values("group"):
            assert_refused(mixed[NAMES].values, mixed.y.values)
        table = table.persist()
        for form in "arrays", "y computed":
            assert_paired(*APART[form](table[NAMES], table.y))
        for form in "persisted", "persisted arrays":
            for source in plain, dd.from_pandas(ROWS, 4):
                assert_paired(*APART[form](source[NAMES], source.y))
