import json
from dataclasses import dataclass

import pytest

from multiweights.cli import run


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    @property
    def error(self):
        """The one message of a command that must have failed."""
        messages = [line for line in self.err.splitlines() if not line.startswith("Compiling")]
        assert self.status != 0
        assert len(messages) == 1, self.err
        return messages[0]


@pytest.fixture
def cli(capsys):
    """Run the command line in this process: ``cli("combine", path, "--json").json``."""

    def call(*arguments):
        capsys.readouterr()
        status = run([str(argument) for argument in arguments])
        return Outcome(status, *capsys.readouterr())

    return call
