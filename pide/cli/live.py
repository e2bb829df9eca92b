"""`pide run` on standard input: each decision is printed when it is made."""

import json
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from pide.cli.output import to_json
from pide.errors import InputError, SolveError, about
from pide.files.monitor import Monitor
from pide.files.stream import Feed
from pide.files.table import Spelling
from pide.sequential.model import Model
from pide.sequential.monitoring.decisions import Decisions
from pide.sequential.observations import Gaps, Rows
from pide.terminal import visible


def watch(
    model: Model,
    restart: bool,
    sensor: str | None,
    state: Path | None,
    as_json: bool,
    *,
    start: Any = None,
    end: Any = None,
    column: Sequence[str] = (),
    skip: Sequence[Any] = (),
    gaps: Gaps = "refuse",
    **spelling: Any,
) -> None:
    """Until the test is over, the input ends, or the process is asked to stop."""
    if state and state.exists():
        monitor = Monitor.load(state, model, sensor)
        if monitor.restart != restart:
            raise InputError(f"{state}: it was saved {'without' if restart else 'with'} --restart")
        monitor.gaps = gaps
    else:
        monitor = Monitor(model, restart=restart, sensor=sensor, gaps=gaps)
    feed = Feed(monitor, Rows(start, end, skip, gaps), column, Spelling(**spelling))
    feed.growing = state is not None
    monitor.rule.prepare(solve=restart)  # a model that cannot be solved should fail now
    printer = _JsonList() if as_json else _Lines()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt), about("standard input"):
            for decisions in feed.follow(sys.stdin.buffer):  # type: ignore[arg-type]
                if restart and decisions:
                    printer.add(decisions)
                if state:
                    monitor.save(state)
    except (InputError, SolveError) as error:
        if as_json and printer.started:
            printer.close({"failure": str(error)})
        raise
    status = monitor.status()
    if as_json and restart:
        printer.close(status.as_dict())
    else:
        print(to_json(status.as_dict()) if as_json else "\n" * printer.started + repr(status))


class _Lines:
    started = False

    def add(self, decisions: Decisions) -> None:
        line = "{at}   decision {decision} ({label}) after {steps} steps from {start}"
        print("\n".join(visible(line.format_map(row)) for row in decisions.records()), flush=True)
        self.started = True

    def close(self, rest: dict[str, Any]) -> None:
        """Lines need no end."""


class _JsonList(_Lines):
    """One JSON object, whose list of decisions is written as it grows, one to a line."""

    def add(self, decisions: Decisions) -> None:
        # Decisions are flat, so braces with a comma between them can only be two of them meeting.
        lines = json.dumps(decisions.records())[1:-1].replace("}, {", "}\n,{")
        print(("," if self.started else '{"decisions": [\n ') + lines, flush=True)
        self.started = True

    def close(self, rest: dict[str, Any]) -> None:
        print(("" if self.started else '{"decisions": [') + "]," + to_json(rest)[1:])
