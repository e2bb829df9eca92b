"""A model's test, made ready to run on increments."""

import math
from functools import cached_property
from typing import Any, cast

import numpy as np

from pide.errors import InputError
from pide.numerics import Array
from pide.numerics.compiling import entry
from pide.sequential.monitoring.decisions import Decisions, SensorDecision, sensor_label
from pide.sequential.monitoring.filters import Filters
from pide.sequential.monitoring.follow import (
    DECISION,
    END,
    ROW,
    SENSOR_STEPS,
    STRAYS,
    VERDICT,
    Course,
    follow,
)
from pide.sequential.monitoring.state import State
from pide.sequential.observations import Faults, lead_in
from pide.sequential.ratio.operator import sampled_ratios
from pide.sequential.rules.rule import DecisionRule
from pide.sequential.steps import SpanSteps, impossible
from pide.sequential.times import Label, label

BLOCK = 2**16
_NO_SPANS = np.empty(0)


class Runner:
    """Turns increments into steps, and follows them until the ``rule`` stops."""

    def __init__(self, rule: DecisionRule) -> None:
        self.rule = rule
        self.model = model = rule.settled
        self.interval = interval = model.sampling_interval or math.nan
        self.bounds: list[list[float]] = rule.intervals
        self.kinds = [sensor.observe for sensor in model.sensors]
        self.lead_in = lead_in(self.kinds)
        self.worlds = model.worlds
        ratios = sampled_ratios(model, interval)
        self.filters = Filters(model)
        self.steps = [  # a residual is that of one interval, however many its row spans
            SpanSteps(ratio, cumulative=sensor.observe != "increment" and not sensor.memory)
            for ratio, sensor in zip(ratios, model.sensors, strict=True)
        ]
        self.region = rule.region(np.array([ratio.tie for ratio in ratios]))
        self._follow_row: Any = None
        self._columns = SENSOR_STEPS + len(ratios)

    @cached_property
    def _ranges(self) -> Array:
        return np.array([steps.single.usual_ranges for steps in self.steps])

    @property
    def mean_time_between_false_alarms(self) -> float:
        """When a new test follows each decision, and hypothesis 0 holds throughout."""
        calm = self.worlds[0]
        error = self.rule.false_alarm_chance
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
        residuals, memory = self.filters.apply(state.memory, increments, spans)
        llr, tally = _arrays(state)
        paths, parts, done = np.empty(increments.shape), [np.empty((0, self._columns), int)], 0
        while done < increments.shape[1] and (restart or (tally[VERDICT] < 0).any()):
            z = np.array(residuals[:, done : done + BLOCK], order="C")
            lengths = None if spans is None else spans[done : done + BLOCK]
            steps, ended = np.empty(z.shape), np.empty((z.shape[1], self._columns), int)
            for own, row_of_z, out in zip(self.steps, z, steps, strict=True):
                own.tabulated(row_of_z, lengths, out)
            for k in self.filters.active:  # the rows that a forecast starts from say nothing
                steps[k, np.isnan(z[k]) & np.isfinite(increments[k, done : done + BLOCK])] = 0
            for row, k in faults:
                if 0 <= row - done < z.shape[1]:
                    steps[k, row - done] = np.nan
            tally[ROW] -= done
            row, path = 0, np.empty(z.shape)
            spanned = _NO_SPANS if lengths is None else lengths
            course = Course(steps, z, spanned, self._ranges, self.region, bool(restart))
            while True:
                row, count = follow(course, llr, tally, row, path, ended)
                if count:
                    ended[:count, END] += done
                    parts.append(ended[:count].copy())
                if row == z.shape[1] or (tally[VERDICT] >= 0).all():
                    break
                for k in np.flatnonzero(np.isnan(steps[:, row]) & (tally[VERDICT] < 0)).tolist():
                    with self.model.about(k):
                        fault = faults.get((done + row, k))
                        rest = z[k, row:], None if lengths is None else lengths[row:]
                        self._fill(k, *rest, steps[k, row:], times[done + row], fault)
                    for later, _ in faults:  # which the filling may have covered up
                        if (later, k) in faults and row < later - done < z.shape[1]:
                            steps[k, later - done] = np.nan
            paths[:, done : done + row] = path[:, :row]
            tally[ROW] += done
            done += row
        if done < increments.shape[1]:
            used = increments[:, :done], None if spans is None else spans[:done]
            _, memory = self.filters.apply(state.memory, *used)
        state.memory = memory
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
            np.empty((1, self._columns), int),
        )
        memory = state.memory
        if self.filters.active:
            residuals, memory = self.filters.apply(memory, z[:, None], None)
            z = residuals.ravel()
        for k, own in enumerate(self.steps):
            steps[k, 0] = step = own.single.tabulated_one(z.item(k))
            if math.isnan(step):
                return None
        state.memory = memory
        llr, tally = _arrays(state)
        course = Course(steps, z[:, None], _NO_SPANS, self._ranges, self.region, bool(restart))
        arguments = course, llr, tally, 0, steps.copy(), ended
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
        earlier, names = state.earlier, self.model.names
        state.llr = llr.tolist()
        state.verdicts, state.steps, last_rows, intervals, state.strays = tally.tolist()
        state.skipped = max(intervals) - max(state.steps)
        state.decided_at = [
            None if verdict < 0 else label(times[row]) if row >= 0 else before
            for verdict, row, before in zip(
                state.verdicts, last_rows, state.decided_at, strict=True
            )
        ]
        if 0 < max(state.steps) <= rows:
            state.start = label(times[rows - max(state.steps)])
        if len(ended):
            codes, worlds = ended[:, DECISION], len(self.worlds)
            state.counts = (state.counts + np.bincount(codes, minlength=worlds)).tolist()
            if len(strays := codes[ended[:, STRAYS] > 0]):
                state.neither = (state.neither + np.bincount(strays, minlength=worlds)).tolist()
        first = state.verdicts.index(max(state.verdicts))
        waits = state.verdicts[first] >= 0 and last_rows[first] >= 0 and not state.decided
        pending = [self._decision_of(first, state)] if waits else ()
        return Decisions(names, times, ended, earlier, pending)

    def _decision_of(self, k: int, state: State) -> SensorDecision:
        verdict, times = state.verdicts[k], cast(list[Label], [state.start, state.decided_at[k]])
        kind = sensor_label(verdict, state.strays[k])
        return SensorDecision(
            self.model.names[k], verdict, kind, times[0], times[1], state.steps[k]
        )


def _arrays(state: State) -> tuple[Array, Array]:
    """The ratios and the tally for `follow`. No sensor's last row is yet among those to come."""
    intervals = [steps + state.skipped for steps in state.steps]
    tally = [state.verdicts, state.steps, [-1] * len(state.llr), intervals, state.strays]
    return np.array(state.llr), np.array(tally)
