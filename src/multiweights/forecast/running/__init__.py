"""A combiner's memory, and the two ways to advance it: a table at a time, or live."""
