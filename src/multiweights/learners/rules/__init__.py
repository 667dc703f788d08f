"""Update rules. Each file holds the settings, update and bound of one rule."""
