"""The estimators for a `TableModel`: a module for each, with its `estimate` and its `predict`."""
