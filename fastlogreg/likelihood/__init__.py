"""Likelihoods that are small enough to whiten: sums over rows, a minimiser, and Firth's penalty."""
