"""The fusion centre, which sees one bit from each sensor and none of their data."""

from pide.errors import InputError
from pide.sequential.model import Model, require_model
from pide.sequential.monitoring.ready import sensor_index


class FusionCentre:
    """Joins the decisions of a ``model``'s sensors, each of which runs by itself."""

    def __init__(self, model: Model) -> None:
        require_model(model)
        if model.is_chart:
            raise InputError("a fusion centre joins a test's decisions, and charts make none")
        if model.rule == "joint":
            raise InputError('under rule = "joint" the centre needs the data; use a Monitor')
        self.model = model
        self.reset()

    def reset(self) -> None:
        """Forget the bits, for a new test."""
        self.bits: list[int | None] = [None] * len(self.model.sensors)

    @property
    def decision(self) -> str | None:
        """Such as "10", once every sensor has reported."""
        return None if None in self.bits else "".join(map(str, self.bits))

    def receive(self, sensor: int | str, bit: int | str | None) -> str | None:
        """Take a sensor's decision, or None while it has none. Returns the joint `decision`."""
        k = sensor_index(self.model, sensor)
        if bit not in (0, 1, "0", "1", None):
            raise InputError(f"a sensor's decision is 0 or 1, not {bit!r}")
        if bit is not None:
            if self.bits[k] not in (None, int(bit)):
                raise InputError(f"{self.model.names[k]} has already decided {self.bits[k]}")
            self.bits[k] = int(bit)
        return self.decision

    def __repr__(self) -> str:
        return f"FusionCentre({dict(zip(self.model.names, self.bits, strict=True))})"
