"""Time every feature beside its fastest peer, and print one table."""

import argparse
import secrets
import sys
import tempfile
from importlib import import_module
from importlib.util import find_spec
from itertools import chain
from pathlib import Path

from benchmarks import timing

KINDS = "drift", "jumps", "sampled", "sampled-jumps", "one-sensor"
PEERS = "pyddm", "sequential_analysis", "changepoint_online"
# Each feature's module, the function there that yields its rows, and that one's first arguments.
FEATURES = {
    **{kind: ("solving", "evaluation", kind) for kind in KINDS},
    "design": ("solving", "design"),
    "corners": ("solving", "corners"),
    "time-law": ("solving", "time_law"),
    "solve": ("exits", "general"),
    "mesh": ("exits", "meshes"),
    "run": ("data", "run"),
    "monitor": ("data", "monitor"),
    "run-length": ("charts", "run_length"),
    "chart-row": ("charts", "by_the_row"),
    "chart-stream": ("charts", "many_series"),
    "fit": ("data", "fit"),
    "simulate": ("data", "simulate"),
    "rates": ("discrete", "rates"),
    "classify": ("discrete", "classify"),
    "detect": ("discrete", "detect"),
    "studies": ("studies", "designs"),
    "start-up": ("solving", "start_up"),
}


def arguments():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("features", nargs="*", metavar="FEATURE", help=f"only these, of: {', '.join(FEATURES)}")
    add("--seed", type=int, default=secrets.randbelow(10_000), help="by default, a new one")
    add("--cpu-time", action="store_true", help="for rough figures on a busy machine")
    add("--write", action="store_true", help="renew docs/performance.md and its plot")
    options = parser.parse_args()
    for unknown in set(options.features) - set(FEATURES):
        parser.error(f"no feature is called {unknown}; choose from {', '.join(FEATURES)}")
    if options.write and (options.features or options.cpu_time):
        parser.error("--write needs every feature, timed by the wall clock")
    if missing := [name for name in PEERS if not find_spec(name)]:
        message = (
            f"{' and '.join(missing)} not found; docs/performance.md says how to install peers"
        )
        if options.write:
            parser.error(message)
        print(f"Some rows are left out: {message}", file=sys.stderr)
    return options


def main():
    options = arguments()
    timing.use_one_core()
    if options.cpu_time:
        timing.clock = timing.cpu_time
    from benchmarks.inputs import Inputs
    from benchmarks.rows import HEADER

    def rows():
        for name in options.features or FEATURES:
            module, function, *first = FEATURES[name]
            yield from getattr(import_module(f"benchmarks.{module}"), function)(*first, inputs)

    title = f"With `--seed {options.seed}{' --cpu-time' * options.cpu_time}`:\n"
    with tempfile.TemporaryDirectory() as folder:
        inputs, lines = Inputs(options.seed, Path(folder)), []
        for line in chain([title], timing.markdown(HEADER, rows())):
            print(line, flush=True)
            lines.append(line)
    if options.write:
        from benchmarks import page

        page.write_table(lines)
        page.draw()


if __name__ == "__main__":
    main()
