"""The machinery of cross-validation: fitting the folds, scoring them and choosing a penalty."""
