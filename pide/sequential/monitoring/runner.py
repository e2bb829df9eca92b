"""A model's test, made ready to run on increments."""

import math
from typing import Any

import numpy as np

from pide.errors import InputError
from pide.numerics import Array
from pide.numerics.compiling import entry
from pide.sequential.monitoring.decisions import Decisions
from pide.sequential.monitoring.follow import follow
from pide.sequential.monitoring.state import State
from pide.sequential.observations import Faults, lead_in
from pide.sequential.ratio.operator import sampled_ratios
from pide.sequential.rules.rule import DecisionRule
from pide.sequential.steps import SpanSteps, impossible
from pide.sequential.times import label

BLOCK = 2**16
_NO_SPANS = np.empty(0)


class Runner:
    """Turns increments into steps, and follows them until the ``rule`` stops."""

    def __init__(self, rule: DecisionRule) -> None:
        self.rule = rule
        self.model = model = rule.settled
        self.interval = interval = model.sampling_interval or math.nan
        self.bounds: list[list[float]] = rule.bounds.tolist()
        self.kinds = [sensor.observe for sensor in model.sensors]
        self.lead_in = lead_in(self.kinds)
        self.worlds = model.worlds
        ratios = sampled_ratios(model, interval)
        self.steps = [
            SpanSteps(ratio, cumulative=kind != "increment")
            for ratio, kind in zip(ratios, self.kinds, strict=True)
        ]
        self.region = rule.region(np.array([ratio.tie for ratio in ratios]))
        self._follow_row: Any = None

    @property
    def mean_time_between_false_alarms(self) -> float:
        """When a new test follows each decision, and hypothesis 0 holds throughout."""
        calm = self.worlds[0]
        error = self.rule.evaluation.error[calm]
        return self.rule.evaluation.mean_time[calm] / error if error else np.inf

    def prepare(self, solve: bool) -> None:
        """Do now what the first data would otherwise wait for."""
        for steps in self.steps:
            steps.single.tabulated(np.zeros(1), np.empty(1))
        if solve:
            self.rule.evaluation  # noqa: B018

    def refuse(self, faults: Faults) -> None:
        """Raise the first of these faults, if there is any."""
        for row, k in sorted(faults):
            raise InputError(f"{self.model.names[k]}: {faults[row, k]}")

    def advance(
        self,
        state: State,
        times: Any,
        increments: Array,
        spans: Array | None,
        faults: Faults,
        restart: bool,
    ) -> tuple[Decisions, Array]:
        """Move ``state`` on by increments[sensor, row]. Returns the tests that end, and the paths.

        ``spans`` has the intervals of each row, unless all have one. A path is NaN while its
        sensor waits for the other, and stops when the test is over.
        """
        if restart:
            self.refuse(faults)
        llr, tally = _arrays(state)
        paths, parts, done = np.empty(increments.shape), [np.empty((0, 3), int)], 0
        while done < increments.shape[1] and (restart or (tally[0] < 0).any()):
            z = increments[:, done : done + BLOCK]
            lengths = None if spans is None else spans[done : done + BLOCK]
            steps, ended = np.empty(z.shape), np.empty((z.shape[1], 3), int)
            for own, row_of_z, out in zip(self.steps, z, steps, strict=True):
                own.tabulated(row_of_z, lengths, out)
            for row, k in faults:
                if 0 <= row - done < z.shape[1]:
                    steps[k, row - done] = np.nan
            tally[2] -= done
            row, path = 0, np.empty(z.shape)
            course = steps, _NO_SPANS if lengths is None else lengths, self.region
            while True:
                row, count = follow(*course, restart, llr, tally, row, path, ended)
                if count:
                    parts.append(ended[:count] + np.array([done, 0, 0]))
                if row == z.shape[1] or (tally[0] >= 0).all():
                    break
                for k in np.flatnonzero(np.isnan(steps[:, row]) & (tally[0] < 0)).tolist():
                    with self.model.about(k):
                        fault = faults.get((done + row, k))
                        rest = z[k, row:], None if lengths is None else lengths[row:]
                        self._fill(k, *rest, steps[k, row:], times[done + row], fault)
                    for later, _ in faults:  # which the filling may have covered up
                        if (later, k) in faults and row < later - done < z.shape[1]:
                            steps[k, later - done] = np.nan
            paths[:, done : done + row] = path[:, :row]
            tally[2] += done
            done += row
        if spans is not None:
            state.missing += int(spans[:done].sum()) - done
        return self._record(state, times, llr, tally, done, np.concatenate(parts)), paths[:, :done]

    def step(
        self, state: State, time: Any, increments: list[float], restart: bool
    ) -> Decisions | None:
        """`advance` by one interval; or None, and no move, if the tables lack one of its steps."""
        z, steps, ended = (
            np.array(increments),
            np.empty((len(increments), 1)),
            np.empty((1, 3), int),
        )
        for k, own in enumerate(self.steps):
            own.single.tabulated(z[k : k + 1], steps[k])
            if math.isnan(steps[k, 0]):
                return None
        llr, tally = _arrays(state)
        arguments = steps, _NO_SPANS, self.region, bool(restart), llr, tally, 0, steps.copy(), ended
        self._follow_row = self._follow_row or entry(follow, *arguments)
        _, count = self._follow_row(*arguments)
        return self._record(state, [time], llr, tally, 1, ended[:count])

    def _fill(
        self, k: int, z: Array, spans: Array | None, steps: Array, time: Any, fault: str | None
    ) -> None:
        """Find a step that the table does not have, or say why there is none."""
        if fault:
            raise InputError(fault)
        if np.isfinite(z[0]):
            self.steps[k].fill(z, spans, steps)
        if np.isnan(steps[0]):
            raise impossible(z[0], label(time))

    def _record(
        self, state: State, times: Any, llr: Array, tally: Array, rows: int, ended: Array
    ) -> Decisions:
        codes = ended[:, 1]
        decisions = Decisions(self.worlds, times, ended[:, 0], codes, ended[:, 2], state.start)
        state.llr = llr.tolist()
        state.verdicts, state.steps, last_rows, intervals = tally.tolist()
        state.skipped = max(intervals) - max(state.steps)
        state.decided_at = [
            None if verdict < 0 else label(times[row]) if row >= 0 else earlier
            for verdict, row, earlier in zip(
                state.verdicts, last_rows, state.decided_at, strict=True
            )
        ]
        if 0 < max(state.steps) <= rows:
            state.start = label(times[rows - max(state.steps)])
        if len(codes):
            state.counts = (state.counts + np.bincount(codes, minlength=len(self.worlds))).tolist()
        return decisions


def _arrays(state: State) -> tuple[Array, Array]:
    """The ratios and the tally for `follow`. No sensor's last row is yet among those to come."""
    intervals = [steps + state.skipped for steps in state.steps]
    tally = [state.verdicts, state.steps, [-1] * len(state.llr), intervals]
    return np.array(state.llr), np.array(tally)
