"""Cross-validation with an option, beside fastlogreg's own search without it."""

from functools import cached_property

import fastlogreg

from .cases import Case
from .measure import Entrant

OPTIONS = {"patience=2": {"patience": 2}, "AUC": {"scoring": "roc_auc"}}


class SearchOption(Case):
    """The variant names the option. Under `patience` the search must choose the same strength."""

    rivals = ("plain search",)
    limit = 60.0

    def _search(self, **options):
        options = {"scoring": "neg_log_loss", "l1_ratios": (1.0,), **options}
        return fastlogreg.LogisticRegressionCV(**options).fit(*self.arrays)

    @cached_property
    def chosen(self):
        return self._search().alpha_

    def _error(self, search):
        return abs(search.alpha_ / self.chosen - 1) if "patience" in OPTIONS[self.variant] else 0.0

    def ours(self):
        return Entrant(lambda _: self._search(**OPTIONS[self.variant]), self._error, 0.0)

    def rival(self, name):
        return Entrant(lambda _: self._search(), lambda _: 0.0)
