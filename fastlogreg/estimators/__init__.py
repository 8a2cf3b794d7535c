"""The scikit-learn interface: validation, fitting and prediction on top of the compiled core."""
