"""A model's test, which takes rows as they come."""

from dataclasses import replace
from typing import Any

from pide.errors import InputError
from pide.sequential.monitoring.decisions import Decisions
from pide.sequential.monitoring.given import as_rows, plain_row, plain_time
from pide.sequential.monitoring.runner import Runner
from pide.sequential.monitoring.state import State
from pide.sequential.monitoring.status import RestartStatus, Status, status_fields
from pide.sequential.monitoring.tracker import Tracker
from pide.sequential.observations import Gaps
from pide.sequential.rules.rule import DecisionRule


class RunningTest(Tracker):
    """A `Tracker` with a state of its own."""

    def __init__(self, rule: DecisionRule, restart: bool, gaps: Gaps) -> None:
        super().__init__(Runner(rule), restart, gaps)
        self.model, self.bounds, self.kinds = rule.settled, self.runner.bounds, self.runner.kinds
        self.state = State.fresh(len(self.kinds))

    @property
    def finished(self) -> bool:
        return self.is_over(self.state)

    @property
    def latest(self) -> Status:
        """The latest test, which needs no solve."""
        return Status(**status_fields(self.runner, self.state))

    def prepare(self) -> None:
        self.runner.prepare(solve=self.restart)

    def status(self) -> Status:
        if not self.restart:
            return self.latest
        spacing = self.runner.mean_time_between_false_alarms
        return RestartStatus(**vars(self.latest), mean_time_between_false_alarms=spacing)

    def reset(self) -> None:
        self.state = replace(self.state, opening=[])
        self.state.begin_test()

    def saved(self) -> State:
        return self.state

    def resume(self, saved: Any) -> None:
        is_state = isinstance(saved, State) and saved.suits(len(self.kinds))
        if not (is_state and self.runner.filters.suits(saved.memory)):
            raise InputError("the saved monitor is damaged")
        self.state = saved

    def update(self, values: Any, at: Any) -> Decisions:
        state, decisions = self.state.copy(), None
        row = plain_row(values, len(state.llr))
        if row and (timed := plain_time(at, state.rows, state.last_time)):
            decisions = self.take_row(state, *timed, row)
        if decisions is None:
            times, levels = as_rows(values, at, self.model.names, state.rows)
            decisions = self.take_rows(state, times, levels)
        self.state = state
        return decisions
