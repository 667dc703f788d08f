"""``python -m multiweights``."""

from multiweights.cli import main

if __name__ == "__main__":
    main()
