"""Hold `pide.solve` to known answers on problems with narrow, far or unbounded exterior data.

python -m benchmarks.exteriors [--seed 0] [--count 300]

The status is 1 if an answer misses its tolerance, or if more than 1% of the solves fail.
"""

import argparse
import sys
import time

import pide
from pide.solver.refinement.choice import DEFAULT_TOLERANCE
from tests.solver.general.exteriors import drawn

MAX_FAILING = 0.01


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--verbose", action="store_true", help="print every problem")
    options = parser.parse_args()
    wrong, failed, worst = 0, 0, 0.0
    for number in range(options.count):
        case, began = drawn(options.seed, number), time.process_time()
        try:
            solution = pide.solve(case.problem)
        except pide.SolveError as failure:
            failed += 1
            print(f"{number} {case.name}: FAILED: {failure}", flush=True)
            continue
        error = abs(solution.value - case.answer) / (case.answer or 1.0)
        share = error / DEFAULT_TOLERANCE["mesh" if solution.solver == "mesh" else "tensor"]
        missed = not share <= 1
        wrong, worst = wrong + missed, max(worst, share)
        if missed or options.verbose:
            print(
                f"{number} {case.name}: {'WRONG, ' * missed}error {error:.1e}, "
                f"accuracy {solution.accuracy:.1e}, {time.process_time() - began:.2f} s of CPU",
                flush=True,
            )
    print(
        f"{options.count} problems: {wrong} wrong, {failed} failed; "
        f"the largest error is {worst:.2g} of its tolerance"
    )
    return int(wrong > 0 or failed > MAX_FAILING * options.count)


if __name__ == "__main__":
    sys.exit(main())
