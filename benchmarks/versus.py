"""asv benchmarks of fastlogreg beside its rivals: one class per group, which runs each contest once."""

import math
import os

from joblib import Memory

from .groups import GROUPS
from .measure import OURS, contest, entrant_names, fastest_rival, speedup


def _contest(group, name):
    return contest(next(case for case in GROUPS[group] if str(case) == name))


class _Group:
    param_names = ("case", "solver")
    timeout = 900

    def __init_subclass__(cls, group):
        cases = GROUPS[group]
        solvers = entrant_names(cases)
        cls.group, cls.params = group, ([str(case) for case in cases], solvers)

    def setup_cache(self):
        """The folder that asv keeps for one commit's run, where its processes share the results."""
        return os.getcwd()

    def setup(self, folder, name, solver):
        self.results = Memory(folder, verbose=0).cache(_contest)(self.group, name)
        self.result = self.results.get(solver)
        if self.result is None or self.result.status != "reached":
            raise NotImplementedError(
                "This solver cannot state the problem, or gave no accurate answer in time"
            )

    def track_time(self, folder, name, solver):
        return self.result.seconds

    def track_speedup(self, folder, name, solver):
        rival = fastest_rival(self.results) if solver == OURS else solver
        return speedup(self.results, rival) if rival else math.nan

    def track_distance(self, folder, name, solver):
        return self.result.error

    def track_peak_memory(self, folder, name, solver):
        return self.result.extra_bytes

    track_time.unit = "seconds"
    track_speedup.unit = "times"
    track_distance.unit = "relative error"
    track_peak_memory.unit = "bytes"


for _group in GROUPS:
    globals()[_group] = type(_group, (_Group,), {}, group=_group)
