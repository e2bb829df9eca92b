"""The rules by name. A new rule is one file in rules/, and one row here."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pide.sequential.model import Model
    from pide.sequential.rules.rule import Rule


@dataclass(frozen=True)
class RuleRow:
    """Where a rule's class is, and the keys of a model that are its own.

    A ``chart`` raises alarms, on any number of sensors. Any other rule is a test of one or two.
    """

    place: str
    keys: tuple[str, ...]
    chart: bool = False


_TEST_KEYS = "targets", "weights", "deadline"
_CHART_KEYS = "thresholds", "false_alarm_time", "weights"

RULES = {
    "rectangle": RuleRow("rectangle:RectangleRule", (*_TEST_KEYS, "bounds", "pin", "exact")),
    "joint": RuleRow("joint:JointRule", (*_TEST_KEYS, "max_time")),
    "cusum": RuleRow("cusum:Cusum", _CHART_KEYS, chart=True),
    "shiryaev-roberts": RuleRow("shiryaev_roberts:ShiryaevRoberts", _CHART_KEYS, chart=True),
}


def rule_of(model: "Model") -> "Rule":
    """The model's rule. Its file is imported only now."""
    return resolve_name(f"{__package__}.rules.{RULES[model.rule].place}")(model)
