"""`pide run` on standard input: each decision or alarm is printed when it is made, and once."""

import json
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from pide.cli.output import to_json
from pide.errors import InputError, SolveError, about
from pide.files.calls import wanted_by
from pide.files.monitor import Monitor
from pide.files.monitor_file import MonitorFile
from pide.files.resume import Resume
from pide.files.stream import Feed, NoTable
from pide.files.table import Spelling
from pide.sequential.alarms.records import Alarms
from pide.sequential.model import Model
from pide.sequential.monitoring.decisions import Decisions
from pide.sequential.observations import Gaps, Rows
from pide.terminal import visible

QUOTED = 80  # characters of a line that was held back

type Records = list[dict[str, Any]]


def watch(
    model: Model,
    restart: bool,
    sensor: str | None,
    state: Path | None,
    as_json: bool,
    new_rows: bool,
    *,
    start: Any = None,
    end: Any = None,
    column: Sequence[str] = (),
    skip: Sequence[Any] = (),
    gaps: Gaps = "refuse",
    **spelling: Any,
) -> None:
    """Until the test is over, the input ends, or the process is asked to stop."""
    restart |= model.is_chart
    with MonitorFile(state) if state else nullcontext() as file:
        monitor = _monitor(model, restart, sensor, state, gaps)
        feed = Feed(monitor, Rows(start, end, skip, gaps), column, Spelling(**spelling))
        if sensor:
            feed.wanted = wanted_by(model, column, sensor)
        if state:
            feed.growing = True
            feed.intake.resume = Resume(monitor.state, monitor.trail, new_rows, model.is_chart)
        monitor.tracker.prepare()  # a model that cannot be solved should fail now
        key, repeat = "alarms" if model.is_chart else "decisions", monitor.finished
        printer = _JsonList(key) if as_json else _Printer(key)
        try:
            _follow(feed, monitor, printer, file)
        except (InputError, SolveError) as error:
            printer.fail(str(error))
            raise
    status, notes = replace(monitor.status(), read=feed.read), _notes(feed, repeat)
    if "held_back" in notes:
        line = notes["held_back"]
        print(f"pide: held back the last line, {line!r}, which has no end yet", file=sys.stderr)
    if as_json and restart:
        printer.close(status.as_dict() | notes)
    elif as_json:
        print(to_json(status.as_dict() | notes))
    else:
        print("\n" * printer.started + repr(status))
        if "passed_over_rows" in notes:
            print(f"Rows passed over, as the state has had them: {notes['passed_over_rows']}")
        if repeat:
            print("This decision is a repeat: the saved test had already ended.")


def _monitor(
    model: Model, restart: bool, sensor: str | None, state: Path | None, gaps: Gaps
) -> Monitor:
    if not (state and state.exists()):
        return Monitor(model, restart=restart, sensor=sensor, gaps=gaps)
    monitor = Monitor.load(state, model, sensor)
    if monitor.tracker.restart != restart:
        raise InputError(f"{state}: it was saved {'without' if restart else 'with'} --restart")
    monitor.tracker.gaps = gaps
    return monitor


def _follow(feed: Feed, monitor: Monitor, printer: "_Printer", file: MonitorFile | None) -> None:
    def save(unreported: Records) -> None:
        if file:
            monitor.unreported = unreported
            file.write(monitor.saved)

    told: set[str] = set()
    with _stopping(feed) as signals:
        if monitor.unreported:
            printer.add([test | {"repeat": True} for test in monitor.unreported])
            save([])
        for decisions in _batches(feed, signals):
            # Saved before they are printed, decisions outlive a kill at any moment.
            tests = printer.records(decisions) if monitor.tracker.restart else []
            save(tests)
            if tests:
                printer.add(tests)
                save([])
            if monitor.model.is_chart:
                _tell_misfits(monitor, told)


def _tell_misfits(monitor: Monitor, told: set[str]) -> None:
    """Once for each sensor. Its rows may raise no alarm, and a stream's summary may never come."""
    for name, own in monitor.state.misfits.items():
        if name not in told:
            told.add(name)
            print(visible(f"pide: {name} fits neither hypothesis at {own.first}"), file=sys.stderr)


def _batches(feed: Feed, signals: list[int]) -> Iterator[Any]:
    """Each batch's decisions. Input that was cut off may end before it shows a table."""
    with about("standard input"):
        try:
            yield from feed.follow(sys.stdin.buffer)  # type: ignore[arg-type]
        except NoTable:
            if not (signals or feed.held_back):
                raise
        if feed.intake.resume and not (signals or feed.held_back):
            feed.intake.resume.require_settled()


@contextmanager
def _stopping(feed: Feed) -> Iterator[list[int]]:
    """Ctrl-C and SIGTERM end the input, so all that was read is still reported and saved.

    A second signal ends the process at once. The list has those that have come.
    """
    signals: list[int] = []

    def stop(number: int, _: object) -> None:
        signals.append(number)
        feed.growing = True
        for own in before:
            signal.signal(own, signal.SIG_DFL)
        # Python repeats a read that a signal interrupts, and that read now finds the end.
        with Path(os.devnull).open() as nothing:
            os.dup2(nothing.fileno(), sys.stdin.fileno())

    before = {own: signal.getsignal(own) for own in (signal.SIGINT, signal.SIGTERM)}
    for own in before:
        signal.signal(own, stop)
    try:
        yield signals
    finally:
        for own, handler in before.items():
            signal.signal(own, handler)


def _notes(feed: Feed, repeat: bool) -> dict[str, Any]:
    """What this run left unused, or says again. Each key is there only if it applies."""
    resume = feed.intake.resume
    notes = {
        "passed_over_rows": resume and resume.passed_over,
        "held_back": feed.held_back.decode(errors="replace").strip()[:QUOTED],
        "repeat": repeat,
    }
    return {key: value for key, value in notes.items() if value}


def _write(lines: str) -> None:
    """Under `python -u`, print would lose the rest of a write that a signal cuts short."""
    rest = memoryview(f"{lines}\n".encode())
    while rest:
        rest = rest[sys.stdout.buffer.write(rest) :]
    sys.stdout.buffer.flush()


def _line(record: dict[str, Any]) -> str:
    if "onset" in record:
        line = "{at}   alarm on {sensor} ({change}) with onset {onset}, in episode {episode}"
    elif "sensor" in record:
        line = "{at}   {sensor} decides {decision} ({label}) after {steps} steps from {start}"
    else:
        line = "{at}   decision {decision} ({label}) after {steps} steps from {start}"
    others = f", and on {', '.join(record['others'])}" if record.get("others") else ""
    return line.format_map(record) + others + "   (repeat)" * ("repeat" in record)


class _Printer:
    def __init__(self, key: str) -> None:
        self.key, self.started = key, False

    def records(self, found: Alarms | Decisions) -> Records:
        """In order, with the decision of each sensor that has to wait for the other's."""
        if isinstance(found, Alarms) or len(found.names) == 1:
            return found.records()
        records = []
        for test, own in zip(found.records(), found.by_test(), strict=True):
            records += [*(vars(one) for one in own if one.steps < test["steps"]), test]
        return records + list(map(vars, found.pending))

    def add(self, tests: Records) -> None:
        lines = map(_line, tests)
        _write("\n".join(map(visible, lines)))
        self.started = True

    def close(self, rest: dict[str, Any]) -> None:
        """Lines need no end."""

    def fail(self, cause: str) -> None:
        if self.started:
            self.close({"failure": cause})


class _JsonList(_Printer):
    """One JSON object, whose list of decisions or alarms is written as it grows, one to a line."""

    def records(self, found: Alarms | Decisions) -> Records:
        return found.records() + [vars(own) for own in getattr(found, "pending", ())]

    def add(self, tests: Records) -> None:
        # A sensor's own decision has no place in the list until its test ends.
        waiting = [own for own in tests if "sensor" in own] if self.key == "decisions" else []
        if tests := [own for own in tests if "sensor" not in own] if waiting else tests:
            self._extend(tests)
        for own in waiting:
            print(json.dumps(own), file=sys.stderr, flush=True)

    def _extend(self, tests: Records) -> None:
        # Quotes within a name are escaped, so this can only be where two records meet.
        first = next(iter(tests[0]))
        lines = json.dumps(tests)[1:-1].replace(f'}}, {{"{first}": ', f'}}\n,{{"{first}": ')
        _write(("," if self.started else f'{{"{self.key}": [\n ') + lines)
        self.started = True

    def close(self, rest: dict[str, Any]) -> None:
        print(("" if self.started else f'{{"{self.key}": [') + "]," + to_json(rest)[1:])
