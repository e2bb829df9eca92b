"""The filters of a test's sensors, whose states a `State` keeps as lists."""

import numpy as np

from pide.numerics import Array
from pide.sequential import filtering
from pide.sequential.model import Model


class Filters:
    """``active`` lists the sensors that have a memory."""

    def __init__(self, model: Model) -> None:
        memories = [sensor.memory for sensor in model.sensors]
        self.active = [k for k, memory in enumerate(memories) if memory]
        self._cumulative = [sensor.observe != "increment" for sensor in model.sensors]
        self._settings, self._fresh = filtering.packed(memories)

    def suits(self, memory: list[list[float]]) -> bool:
        """Whether these filters could have been in this state."""
        return not memory or (
            [len(own) for own in memory] == [len(own) for own in self._fresh]
            and all(map(filtering.is_sound, self._settings, np.array(memory)))
        )

    def apply(
        self, memory: list[list[float]], increments: Array, spans: Array | None
    ) -> tuple[Array, list[list[float]]]:
        """The residuals [sensor, row], NaN where a forecast lacks its rows, and the state after."""
        if not self.active:
            return increments, memory
        states, residuals = np.array(memory or self._fresh), increments.copy()
        for k in self.active:
            own = spans if self._cumulative[k] else None
            residuals[k] = filtering.filtered(self._settings[k], states[k], increments[k], own)
        return residuals, states.tolist()
