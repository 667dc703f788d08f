"""One module for each command. Each defines ``command``, and imports its job only when run."""
