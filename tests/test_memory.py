"""The memory that is available, and the refusal of models that need more."""

import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse

from fastlogreg import LogisticRegression, LogisticRegressionCV, logistic_path
from fastlogreg.runtime import memory

pytestmark = pytest.mark.filterwarnings("ignore:The number of unique classes")
MB = 10**6
VERSION_2 = {
    "proc/self/cgroup": "0::/jobs/ours\n",
    "proc/self/mountinfo": "30 24 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n",
    "sys/fs/cgroup/jobs/ours/memory.max": "max\n",
}
VERSION_1 = {  # as in a container, which sees its own group at the top
    "proc/self/cgroup": "5:cpu,cpuacct:/other\n4:memory:/docker/ours\n",
    "proc/self/mountinfo": "31 24 0:27 /docker/ours /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n",
    "sys/fs/cgroup/memory/memory.limit_in_bytes": 500 * MB,
    "sys/fs/cgroup/memory/memory.usage_in_bytes": 400 * MB,
    "sys/fs/cgroup/memory/memory.stat": f"inactive_file 7\ntotal_inactive_file {50 * MB}\n",
}


def limited(group):
    folder = f"sys/fs/cgroup/{group}"
    return VERSION_2 | {
        f"{folder}/memory.max": 600 * MB,
        f"{folder}/memory.current": 500 * MB,
        f"{folder}/memory.stat": f"anon {200 * MB}\nactive_file {100 * MB}\ninactive_file {200 * MB}\n",
    }


@pytest.mark.parametrize(
    ("files", "expected"),
    [({}, 900), (VERSION_2, 900), (limited("jobs/ours"), 400), (limited("jobs"), 400), (VERSION_1, 150)],
)
def test_the_tightest_of_the_host_and_the_control_groups(files, expected, tmp_path, monkeypatch):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(str(text))
    monkeypatch.setattr(memory, "_ROOT", tmp_path)
    monkeypatch.setattr(memory.psutil, "virtual_memory", lambda: SimpleNamespace(available=900 * MB))
    assert memory.available_memory() == expected * MB


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce these limits")
@pytest.mark.parametrize(("limit", "usage"), [("RLIMIT_AS", "vms"), ("RLIMIT_DATA", "data")])
def test_the_limits_of_the_process(limit, usage):
    code = (
        "import psutil; from fastlogreg.runtime.memory import available_memory; process = psutil.Process();"
        f"process.rlimit(psutil.{limit}, (process.memory_info().{usage} + {100 * MB},) * 2);"
        f"assert {50 * MB} < available_memory() <= {110 * MB}"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_small_need_does_not_ask_the_system(monkeypatch):
    monkeypatch.setattr(memory, "available_memory", pytest.fail)
    memory.require_memory(MB, "")


@pytest.fixture
def little_memory(monkeypatch):
    monkeypatch.setattr(memory, "available_memory", lambda: 200.0 * MB)


def hashed(n_columns, per_row=5):
    columns = np.random.default_rng(0).integers(n_columns, size=2000 * per_row)
    return sparse.csr_array((np.ones(len(columns)), columns, np.arange(2001) * per_row), (2000, n_columns))


@pytest.mark.usefixtures("little_memory")
class TestModels:
    @pytest.mark.parametrize("fit", [LogisticRegression().fit, LogisticRegressionCV().fit, logistic_path])
    def test_as_many_classes_as_rows(self, fit):
        with pytest.raises(MemoryError, match=r"0\.2 GB is available.*6,000 rows and 6,000 classes"):
            fit(np.ones((6000, 2)), np.arange(6000))

    @pytest.mark.parametrize("multi_class", ["auto", "ovr"])
    def test_too_many_coefficients(self, multi_class):
        model = LogisticRegression(multi_class=multi_class)
        with pytest.raises(MemoryError, match="1,000 classes and 16,777,216 features"):
            model.fit(hashed(2**24), np.arange(2000) % 1000)
        assert vars(model) == model.get_params()

    def test_only_columns_that_can_enter_need_working_copies(self):
        y = np.arange(2000) % 10
        assert LogisticRegression().fit(hashed(2**20), y).coef_.shape == (10, 2**20)
        full = hashed(2**20, per_row=400)
        assert not LogisticRegression(alpha=50, l1_ratio=1).fit(full, y).coef_.any()
        with pytest.raises(MemoryError, match="10 classes and 1,048,576 features"):
            LogisticRegression(l1_ratio=0.01).fit(full, y)

    def test_one_vs_rest_holds_one_class_at_a_time(self):
        X, y = np.ones((60_000, 1)), np.arange(60_000) % 500
        assert LogisticRegression(multi_class="ovr").fit(X, y).coef_.shape == (500, 1)

    def test_dask_counts_the_rows_of_one_chunk(self):
        da = pytest.importorskip("dask.array")
        y = np.arange(300_000) % 100
        with pytest.raises(MemoryError, match="300,000 rows and 100 classes"):
            LogisticRegression().fit(da.ones((300_000, 1), chunks=-1), y)
        assert LogisticRegression().fit(da.ones((300_000, 1), chunks=60_000), y).coef_.shape == (100, 1)

    def test_dask_with_too_many_coefficients(self):
        da = pytest.importorskip("dask.array")
        X = da.from_array(hashed(2**20), chunks=(1000, -1), asarray=False)
        with pytest.raises(MemoryError, match="10 classes and 1,048,576 features"):
            LogisticRegression().fit(X, np.arange(2000) % 10)


def test_an_allocation_that_fails_later_names_the_model(monkeypatch):
    monkeypatch.setattr("fastlogreg.estimators.problem.fit_point", lambda *_: np.empty(2**59))
    with pytest.raises(MemoryError, match=r"Unable to allocate.*3 classes and 1,048,576 features"):
        LogisticRegression().fit(hashed(2**20), np.arange(2000) % 3)
