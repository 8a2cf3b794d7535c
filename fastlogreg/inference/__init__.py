"""Odds ratios, standard errors and tests of fit."""

from fastlogreg.inference.calibration import HosmerLemeshow, hosmer_lemeshow
from fastlogreg.inference.report import Summary
from fastlogreg.inference.summarise import summary

__all__ = ["HosmerLemeshow", "Summary", "hosmer_lemeshow", "summary"]
