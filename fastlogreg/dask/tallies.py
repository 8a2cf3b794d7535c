"""The classes of y and their weights, from which the solvers learn what they would from all the rows."""

from typing import Any, NamedTuple

import numpy as np


class Tally(NamedTuple):
    """Classes, with each one's total weight and its smallest that is not zero, or else zero."""

    classes: Any
    totals: np.ndarray
    lightest: np.ndarray

    @classmethod
    def of(cls, classes: Any, labels: np.ndarray, weights: np.ndarray, least: Any = None) -> "Tally":
        """From rows. If each stands for several, `least` has the smallest weight among those."""
        least, lightest = weights if least is None else least, np.full(len(classes), np.inf)
        np.minimum.at(lightest, labels, np.where(least, least, np.inf))
        totals = np.bincount(labels, weights, len(classes))
        return cls(classes, totals, np.where(lightest < np.inf, lightest, 0))

    @classmethod
    def merged(cls, classes: Any, labels: np.ndarray, tallies: Any) -> "Tally":
        """`labels` has the position in `classes` of each class of each tally in turn."""
        _, totals, lightest = zip(*tallies, strict=True)
        return cls.of(classes, labels, np.concatenate(totals), np.concatenate(lightest))

    @property
    def labels(self) -> np.ndarray:
        """Those of the stand-in rows. A class has two: its lightest, and one with the rest of its weight."""
        return np.tile(np.arange(len(self.totals)), 2)

    @property
    def weights(self) -> np.ndarray:
        """Those of the stand-in rows."""
        return np.r_[self.lightest, self.totals - self.lightest]

    def class_weights(self, weighted: np.ndarray) -> np.ndarray:
        """The factor by which each class's stand-in rows have come to have these weights."""
        return weighted[: len(self.totals)] / np.where(self.lightest, self.lightest, 1)


def added(*tallies: Tally) -> Tally:
    """The sum of tallies that list the same classes."""
    classes = tallies[0].classes
    return Tally.merged(classes, np.tile(np.arange(len(classes)), len(tallies)), tallies)
