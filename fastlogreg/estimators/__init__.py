"""The scikit-learn interface: fitting and prediction on top of the compiled core."""
