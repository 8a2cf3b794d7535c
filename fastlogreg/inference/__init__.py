"""Odds ratios, standard errors and tests of fit."""

from fastlogreg.inference.calibration import HosmerLemeshow, hosmer_lemeshow
from fastlogreg.inference.comparison import Comparison, compare
from fastlogreg.inference.formula.fit import logit
from fastlogreg.inference.report import Summary
from fastlogreg.inference.summarise import summary

__all__ = ["Comparison", "HosmerLemeshow", "Summary", "compare", "hosmer_lemeshow", "logit", "summary"]
