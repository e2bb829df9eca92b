"""Exact fixed-sample tests against brute force, on random pairs of distributions and of chains.

./run python -m benchmarks.brute_force [--pairs 2000] [--seed 0]
"""

import argparse
import sys

from pide import SolveError
from tests.brute_force import check


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--pairs", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0, help="that of the first pair")
    options, failures = parser.parse_args(), 0
    for seed in range(options.seed, options.seed + options.pairs):
        try:
            check(seed)
        except (AssertionError, SolveError) as error:
            failures += 1
            print(f"{seed}: {error}", flush=True)
    print(f"{options.pairs - failures} of {options.pairs} pairs agree with brute force.")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
