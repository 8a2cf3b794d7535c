"""Fitted models in formats that other runtimes read. Each format needs its own extra."""
