"""asv benchmarks of fastlogreg alone, for comparing commits and profiling. A wrong answer fails them."""

from functools import lru_cache

from .groups import GROUPS

CASES = {f"{group} / {case}": case for group, cases in GROUPS.items() for case in cases}


@lru_cache(maxsize=1)
def _verified(name):
    entrant = CASES[name].ours()
    entrant.verify()
    return entrant


class Fastlogreg:
    params = (list(CASES),)
    param_names = ("case",)
    timeout = 600
    repeat = (5, 20, 2.0)

    def setup(self, name):
        self.entrant = _verified(name)

    def time_to_answer(self, name):
        self.entrant.run(*self.entrant.tolerances)
