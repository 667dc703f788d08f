"""The table reader and writer that all commands share."""
