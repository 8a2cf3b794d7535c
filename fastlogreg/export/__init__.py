"""Fitted models in formats that other runtimes read."""
