"""Fetches every page of the test site with default flags, with a new seed each round, and lists what was wrong."""

import argparse
import contextlib
import os
import re
import subprocess
import sys
import tempfile

import afhttp
from tests.site import cases
from tests.site.server import Server


@contextlib.contextmanager
def busy_cores():
    spinners = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(os.cpu_count())]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--busy", action="store_true", help="keep every core busy meanwhile")
    parser.add_argument("--only", default="", help="a regular expression for page names")
    parser.add_argument("--verbose", action="store_true", help="show each page's time over its own")
    parser.add_argument("--option", action="append", default=[], metavar="K=V", help="a fetch option")
    arguments = parser.parse_args()
    options = dict(option.split("=", 1) for option in arguments.option)
    names, wrong = [name for name in cases.names() if re.search(arguments.only, name)], 0
    load = busy_cores() if arguments.busy else contextlib.nullcontext()
    with load, Server() as server, tempfile.TemporaryDirectory() as out, afhttp.Client(out=out, **options) as client:
        for seed in range(arguments.first_seed, arguments.first_seed + arguments.runs):
            for name in names:
                case, result = cases.build(name, server, seed), None
                try:
                    result = client.fetch(case.url)
                    faults = case.faults(result, check_path="render" not in options)
                except afhttp.AfhttpError as error:
                    faults = [str(error)]
                wrong += bool(faults)
                if faults or arguments.verbose:
                    over = result and result.trace.duration_ms - case.own_ms
                    print(
                        f"seed {seed} {name} +{over} ms", *faults, result.trace.readiness if result else "", flush=True
                    )
    print(f"{arguments.runs * len(names) - wrong} right, {wrong} wrong")
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
