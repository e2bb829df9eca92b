"""Evaluate random models, and hold each to its tolerance against an independent method."""

import argparse
import json
import secrets
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import pide
from benchmarks.independent import reference
from benchmarks.independent.models import kind_of, random_model
from benchmarks.timing import show
from pide.files.model_file import from_document
from pide.numerics.threads import one_thread

MOST_FAILING = 0.01
EXTRA_LEVELS = 2  # for a reference that disagrees


@dataclass
class Check:
    """Relative errors: allowed, found, estimated by pide, and the reference's own."""

    tolerance: float
    error: float
    accuracy: float
    doubt: float

    @property
    def outcome(self):
        if self.error <= self.tolerance:
            return "within"
        return "wrong" if self.error > self.tolerance + self.doubt else "reference unsettled"


def default_tolerance(model):
    """As docs/method.md states it."""
    jumps = any("jumps" in sensor["h0"] for sensor in model["sensor"])
    return 1e-4 if jumps and "sampling_interval" in model else 1e-6


def check(model, known=None):
    """``known`` is a file that keeps the reference for the next run."""
    tolerance, result = default_tolerance(model), pide.evaluate(from_document(model))
    found = np.array([list(result.error.values()), list(result.mean_time.values())])
    if known and known.exists() and (kept := json.loads(known.read_text()))[0] == model:
        figures, doubt = np.array(kept[1]), kept[2]
    else:
        with one_thread():
            figures, doubt = reference(model, tolerance)
    if abs(found / figures - 1).max() > tolerance:
        with one_thread():
            figures, doubt = reference(model, tolerance / 4, EXTRA_LEVELS)
    if known:
        known.write_text(json.dumps([model, figures.tolist(), doubt]))
    return Check(tolerance, abs(found / figures - 1).max(), result.accuracy, doubt)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    add = parser.add_argument
    add("--seed", type=int, default=secrets.randbelow(10**6), help="the first; by default, new")
    add("--count", type=int, default=1000, help="of models")
    add("--only", default="", help="leave out the kinds whose names do not start with this")
    add("--keep", type=Path, help="a folder that keeps the references for the next run")
    add("--each", action="store_true", help="print a line for each model")
    options = parser.parse_args()
    if options.keep:
        options.keep.mkdir(exist_ok=True)
    outcomes, checks = defaultdict(list), defaultdict(list)
    seeds = range(options.seed, options.seed + options.count)
    seeds = [seed for seed in seeds if kind_of(seed).startswith(options.only)]
    for seed in seeds:
        start = time.process_time()
        try:
            found = check(random_model(seed), options.keep and options.keep / f"{seed}.json")
            checks[kind_of(seed)].append(found)
            outcome, detail = found.outcome, " ".join(f"{x:.1e}" for x in vars(found).values())
        except (pide.SolveError, pide.InputError) as error:
            outcome, detail = "failed loudly", str(error)
        outcomes[outcome].append(seed)
        if options.each:
            seconds = f"{time.process_time() - start:.2f}"
            print(seed, kind_of(seed), seconds, outcome, detail, sep="\t", flush=True)
    rows = [[name, len(own), " ".join(map(str, own[:10]))] for name, own in outcomes.items()]
    show(f"{len(seeds)} models from seed {options.seed}", ["outcome", "count", "seeds"], rows)
    rows = [
        [kind, len(found), f"{max(c.error / c.tolerance for c in found):.2f}"]
        for kind, found in checks.items()
    ]
    show("The largest difference", ["kind", "models", "of tolerance"], rows)
    return bool(outcomes["wrong"]) or len(outcomes["within"]) < (1 - MOST_FAILING) * len(seeds)


if __name__ == "__main__":
    raise SystemExit(main())
