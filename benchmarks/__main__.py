"""``python -m benchmarks [SUITE ...] [--only WORD]``: print each suite's figures as Markdown."""

import argparse
import importlib
import pkgutil
import subprocess
import sys

from benchmarks import suites
from benchmarks.harness import describe_machine


def main():
    names = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suite", nargs="*", help=f"any of {', '.join(names)}; all by default")
    parser.add_argument("--only", default="", help="run the sections whose names hold this word")
    options = parser.parse_args()
    chosen = options.suite or names
    if unknown := set(chosen) - set(names):
        parser.error(f"no suite named {', '.join(unknown)}")
    if len(chosen) > 1:
        # A process each: peers bring native libraries and thread pools that disturb each other.
        for name in chosen:
            command = [sys.executable, "-m", "benchmarks", name, "--only", options.only]
            subprocess.run(command, check=True)
        return
    print(f"## {chosen[0]}\n\n{describe_machine()}", flush=True)
    for section in importlib.import_module(f"{suites.__name__}.{chosen[0]}").SECTIONS:
        if options.only in section.__name__:
            print(f"\n### {section.__name__}\n", flush=True)
            section()


if __name__ == "__main__":
    main()
