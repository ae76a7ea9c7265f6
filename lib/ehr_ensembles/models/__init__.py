"""Estimators on arrays."""
