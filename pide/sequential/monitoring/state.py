"""All that a monitor remembers, in plain values."""

from dataclasses import dataclass, field

from pide.sequential.clock import Clock
from pide.sequential.monitoring.decisions import Earlier
from pide.sequential.times import Label


@dataclass
class State:
    """A list is replaced and never changed, so that a shallow copy is a snapshot."""

    # The present test, by sensor. A verdict is −1 while undecided.
    llr: list[float]
    verdicts: list[int]
    steps: list[int]
    decided_at: list[Label | None]
    # How many tests have ended in each world.
    counts: list[int]
    start: Label | None = None
    # The sampling intervals of the present test that passed with no step, in missing rows.
    skipped: int = 0
    # Whether each sensor decided on an increment that neither hypothesis explains, and how many
    # tests have ended so in each world. Both are empty in a state from before they were kept.
    strays: list[int] = field(default_factory=list)
    neither: list[int] = field(default_factory=list)
    # The data so far. Missing rows are those that the increments span.
    rows: int = 0
    dropped: int = 0
    missing: int = 0
    last_time: Label | None = None
    last_values: list[float] | None = None
    clock: Clock = field(default_factory=Clock)
    # The rows before the last, for as long as the clock may yet weigh them otherwise.
    opening: list[tuple[Label, list[float]]] = field(default_factory=list)
    # Each sensor's filter, once any has seen a row.
    memory: list[list[float]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.strays = self.strays or [0] * len(self.llr)
        self.neither = self.neither or [0] * len(self.counts)

    @classmethod
    def fresh(cls, sensors: int) -> "State":
        return cls(
            [0.0] * sensors, [-1] * sensors, [0] * sensors, [None] * sensors, [0] * 2**sensors
        )

    def copy(self) -> "State":
        twin = object.__new__(State)  # several times as fast as the constructor, or `copy.copy`
        vars(twin).update(vars(self))
        return twin

    @property
    def decided(self) -> bool:
        """Whether the present test is over."""
        return min(self.verdicts) >= 0

    @property
    def earlier(self) -> Earlier:
        """The open test, as the rows to come will find it."""
        return Earlier(self.start, [None] * len(self.llr) if self.decided else self.decided_at)

    def begin_test(self) -> None:
        new = State.fresh(len(self.llr))
        self.llr, self.verdicts, self.steps = new.llr, new.verdicts, new.steps
        self.decided_at, self.start, self.skipped = new.decided_at, None, 0
        self.strays = new.strays

    def suits(self, sensors: int) -> bool:
        """Whether a monitor of this many sensors could have been in this state."""
        own = self.llr, self.verdicts, self.steps, self.decided_at, self.last_values or self.llr
        return (
            {len(values) for values in (*own, self.strays)} == {sensors}
            and all(len(values) == sensors for _, values in self.opening)
            and len(self.counts) == len(self.neither) == 2**sensors
            and set(self.verdicts) <= {-1, 0, 1}
            and (self.last_values is None) == (self.last_time is None)
        )
