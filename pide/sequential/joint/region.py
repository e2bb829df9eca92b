"""Where the joint rule stops, in terms of the sensors' own ratios."""

from typing import NamedTuple

import numpy as np

from pide.numerics import Array
from pide.sequential.stopping import UNDECIDED
from pide.solver import GO_ON, Policy, choice, choices_at

_HALVINGS = 45


class JointRegion(NamedTuple):
    """The ``policy`` sees ``coordinates`` @ (first ratio, second ratio, time).

    ``decisions[option]`` has a bit for each sensor. A ``unit`` is one sampling interval, or else 1.
    """

    policy: Policy
    coordinates: Array
    decisions: Array
    unit: float

    def verdicts(self, first: float, second: float, intervals: float) -> tuple[int, int]:
        time, to = intervals * self.unit, self.coordinates
        x = to[0, 0] * first + to[0, 1] * second + to[0, 2] * time
        y = to[1, 0] * first + to[1, 1] * second + to[1, 2] * time
        option = choice(self.policy, time, x, y)
        if option == GO_ON:
            return UNDECIDED, UNDECIDED
        return self.decisions[option, 0], self.decisions[option, -1]


def worlds_decided(region: JointRegion, look: int, first: Array, second: Array) -> Array:
    """At one look, the place among the worlds of each point's decision, or `UNDECIDED`."""
    times = np.full(first.size, region.policy.times[look])
    x, y = region.coordinates @ [first.ravel(), second.ravel(), times]
    choices_at(region.policy, np.full(first.size, look), x, y, options := np.empty(first.size, int))
    places = region.decisions @ 2 ** np.arange(region.decisions.shape[1])[::-1]
    return np.where(options == GO_ON, UNDECIDED, places[options]).reshape(first.shape)


def bounds_by_look(policy: Policy) -> Array:
    """[look, lower or upper] for one ratio. A bound that it cannot reach is infinite."""
    looks, corners = np.arange(len(policy.times)), policy.corners[:, 1]
    ends = corners, corners + policy.spacings[1] * (policy.shapes[:, 1] - 1)
    bounds = np.empty((len(looks), 2))

    def decides(option: int, ratios: Array) -> Array:
        choices_at(policy, looks, 0 * ratios, ratios.copy(), found := np.empty(len(looks), int))
        return found == option

    for option in (0, 1):
        inside, outside = ends[option], ends[1 - option]
        for _ in range(_HALVINGS):
            middle = (inside + outside) / 2
            stops = decides(option, middle)
            inside, outside = np.where(stops, middle, inside), np.where(stops, outside, middle)
        bounds[:, option] = np.where(decides(option, inside), inside, (2 * option - 1) * np.inf)
    bounds[-1] = bounds[-1].mean()  # where the two meet
    return bounds
