"""What a fit says of one series over one period."""

import math
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pide.errors import InputError, SolveError
from pide.levy import LAWS, JumpLaw, Logarithmic
from pide.results import Result, table
from pide.sequential.fitting import checks
from pide.sequential.fitting.counts import CountLaw, fit_counts
from pide.sequential.fitting.estimate import Estimate, estimate, gaussian
from pide.sequential.fitting.likelihood import Likelihood, parameter_names
from pide.sequential.fitting.request import NO_LAW
from pide.sequential.fitting.sample import Sample


@dataclass(frozen=True, repr=False)
class SeriesFit(Result):
    """The fit of one series. ``drift`` is None if jumps of infinite variation leave only ``mean``.

    ``standard_error`` has the same keys as the parameters. ``comparison`` has other laws, best
    first by Akaike's criterion, and ``checks`` the p-value of each test of the model.
    """

    name: str
    observations: int
    log_likelihood: float
    gaussian_log_likelihood: float
    drift: float | None
    mean: float
    sigma: float
    jumps: dict[str, Any] | None
    standard_error: dict[str, Any]
    comparison: list[dict[str, Any]]
    checks: dict[str, float]
    notes: list[str]
    estimate: Estimate = field(repr=False, compare=False)
    count_law: CountLaw | None = field(default=None, repr=False, compare=False)

    def __repr__(self) -> str:
        errors, jumps = self.standard_error, self.jumps or {}
        own = {key: getattr(self, key) for key in errors if key != "jumps"}
        rows = [[key, value, f"{errors[key]:.2g}"] for key, value in own.items()]
        rows += [[f"jump {k}", jumps[k], f"{e:.2g}"] for k, e in errors.get("jumps", {}).items()]
        law = described(jumps.get("law", NO_LAW), jumps.get("sign"))
        parts = [
            f"{self.name}: {self.observations:,} increments, {law}, "
            f"log-likelihood {self.log_likelihood:.3f}",
            table(["parameter", "estimate", "standard error"], rows),
        ]
        if len(self.comparison) > 1:
            least = self.comparison[0]["aic"]
            laws = [
                [
                    described(c["law"], c["sign"]),
                    f"{c['log_likelihood']:.3f}",
                    f"{c['aic'] - least:.1f}",
                ]
                for c in self.comparison
            ]
            parts.append(table(["law", "log-likelihood", "AIC above the best"], laws))
        return "\n\n".join(parts)


def described(law: str, sign: int | None) -> str:
    if law == NO_LAW:
        return "no jumps"
    return f"{ {1: 'upward ', -1: 'downward ', None: ''}[sign] }{law} jumps"


def fit_series(
    name: str, sample: Sample, law: type[JumpLaw] | None, sign: int | None, compare: bool
) -> SeriesFit:
    """With no ``sign``, the jumps go the way that fits better."""
    z = sample.z
    tried: dict[tuple[Any, int | None], Estimate] = {(None, None): gaussian(sample)}

    def attempt(law: type[JumpLaw], sign: int) -> Estimate:
        key = law, sign if hasattr(law.guess(1.0, 1.0, 1), "sign") else None
        if key not in tried:
            tried[key] = estimate(sample, law, sign)
        return tried[key]

    best, side = (
        tried[None, None],
        sign or (1 if ((sample.scaled - sample.mean) ** 3).sum() >= 0 else -1),
    )
    if law is not None:
        options = [attempt(law, own) for own in ([sign] if sign else [1, -1])]
        best = max(options, key=lambda option: option.log_likelihood)
        side = next((getattr(own, "sign", side) for own in best.best.laws), side)
    rivals = [(other, side) for other in LAWS.values() if other is not Logarithmic]
    rivals += [(law, -side)] if law else []
    for rival in rivals if compare else ():
        with suppress(InputError, SolveError):  # a law that nobody asked for is only left out
            attempt(*rival)
    comparison = sorted(
        (_row(kind, own, found) for (kind, own), found in tried.items()), key=lambda row: row["aic"]
    )
    p_values = checks.p_values(best.best, sample)
    notes = checks.findings(p_values, sample) + _notes(best, law, side, comparison)
    return SeriesFit(
        name=name,
        observations=len(z),
        log_likelihood=best.log_likelihood,
        gaussian_log_likelihood=tried[None, None].log_likelihood,
        **_parameters(best),
        comparison=comparison,
        checks=p_values,
        notes=notes,
        estimate=best,
    )


def fit_count_series(name: str, sample: Sample) -> SeriesFit:
    """With no noise and no drift: the events are the jumps."""
    z, law = sample.z, fit_counts(sample.z)
    errors: dict[str, Any] = {"mean": math.sqrt(law.mean * law.dispersion / len(z))}
    jumps = {key: getattr(law.jumps, key) for key in parameter_names(law.jumps)}
    if law.dispersion > 1:  # as for the ratio of a sample's variance to its mean
        excess = 2 + (law.dispersion - 1) * (3 - 1 / law.dispersion) / law.mean
        errors["jumps"] = {"dispersion": law.dispersion * math.sqrt(excess / len(z))}
    else:
        errors["jumps"] = {"rate": errors["mean"]}
    p_values = checks.dependence(z)
    variance = sample.deviation**2 or law.mean
    return SeriesFit(
        name=name,
        observations=len(z),
        log_likelihood=law.log_likelihood(z),
        gaussian_log_likelihood=-len(z) / 2 * math.log(2 * math.pi * math.e * variance),
        drift=0.0,
        mean=law.mean,
        sigma=0.0,
        jumps={"law": law.jumps.name, **jumps},
        standard_error=errors,
        comparison=[],
        checks=p_values,
        notes=checks.misfits(p_values, sample),
        estimate=Estimate(Likelihood(sample), np.zeros(2)),
        count_law=law,
    )


def _row(law: type[JumpLaw] | None, sign: int | None, found: Estimate) -> dict[str, Any]:
    count = 2 + (len(parameter_names(law.guess(1.0, 1.0, 1))) if law else 0)
    return {
        "law": law.name if law else NO_LAW,
        "sign": sign,
        "log_likelihood": found.log_likelihood,
        "aic": 2 * count - 2 * found.log_likelihood,
    }


def _parameters(found: Estimate) -> dict[str, Any]:
    process, errors = found.best.process, dict(found.standard_errors)
    standard_error: dict[str, Any] = {process.meaning: errors["drift"], "sigma": errors["sigma"]}
    jumps = None
    for law in found.best.laws:
        names = parameter_names(law)
        stated = [*names, "sign"] if hasattr(law, "sign") else names
        jumps = {"law": law.name, **{name: getattr(law, name) for name in stated}}
        standard_error["jumps"] = {name: errors[f"jumps.{name}"] for name in names}
    return {
        "drift": process.drift if process.meaning == "drift" else None,
        "mean": process.drift_as("mean"),
        "sigma": process.sigma,
        "jumps": jumps,
        "standard_error": standard_error,
    }


def _notes(
    best: Estimate, law: type[JumpLaw] | None, side: int, comparison: list[dict[str, Any]]
) -> list[str]:
    notes, own = [], 2 * len(best.x) - 2 * best.log_likelihood
    if law and not best.best.laws:
        notes.append(
            f"{described(law.name, side)} do not raise the likelihood, so the fit has none"
        )
    elif law and own > next(row["aic"] for row in comparison if row["law"] == NO_LAW):
        notes.append("the jumps add too little to the likelihood to be believed")
    if comparison[0]["aic"] < own - 4 and comparison[0]["law"] != NO_LAW:
        better = described(comparison[0]["law"], comparison[0]["sign"])
        notes.append(f"{better} fit better, by {own - comparison[0]['aic']:.1f} in AIC")
    if open_ := [name for name, error in best.standard_errors.items() if error == np.inf]:
        notes.append(
            f"no standard error for {', '.join(open_)}: on a limit, or left open by the data"
        )
    return notes
