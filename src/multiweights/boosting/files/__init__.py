"""Fitting, predicting and evaluating on table files."""
