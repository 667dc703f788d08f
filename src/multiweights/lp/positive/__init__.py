"""Packing and covering LPs: those whose data are all non-negative."""
