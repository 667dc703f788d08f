"""One module for each suite. Each lists its functions in ``SECTIONS``."""
