"""What tests of every job share."""

from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def shared_data(name):
    """The path of a reference file or folder, which is kept outside the repository."""
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"the reference data ../shared/data/{name} is absent")
    return path
