"""Write docs/api.md from the docstrings: ./run python scripts/api_reference.py"""

from collections.abc import Iterator
from pathlib import Path

import griffe

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs/api.md"
HEAD = """\
# API reference

`scripts/api_reference.py` writes this page from the docstrings. Names that are not on it are
internal. A `pair` is what `pide.load` reads from a pair file, a `Pair`, or a tuple `(h0, h1)`.
`Array` is a NumPy array. Bad input raises `InputError`, and a missed tolerance `SolveError`.
Results print as tables, and `as_dict()` gives the object that `--json` prints.
"""
MODULES = ["pide", "pide.gibbs", "pide.detection", "pide.study"]
# What calls return, or what results hold, though no module exports it.
PARTS = [
    "sequential.field.Xi",
    "sequential.field.Field",
    "sequential.monitoring.status.Status",
    "sequential.monitoring.status.RestartStatus",
    "sequential.monitoring.decisions.SensorRun",
    "sequential.monitoring.decisions.Decisions",
    "sequential.monitoring.decisions.Decision",
    "sequential.monitoring.decisions.SensorDecision",
    "sequential.alarms.status.ChartStatus",
    "sequential.alarms.status.SensorChart",
    "sequential.alarms.records.Alarms",
    "sequential.alarms.records.Alarm",
    "sequential.alarms.records.Episode",
    "sequential.alarms.records.Misfit",
    "sequential.fitting.series.SeriesFit",
    "gibbs.bayesian.MixtureTest",
    "gibbs.exponents.CutBounds",
    "gibbs.held_out.HeldOutRates",
    "detection.evidence.HeldOutErrors",
    "detection.rules.Test",
    "detection.distances.Inequality",
    "detection.wald.Behaviour",
    "detection.lower_bounds.LeCam",
    "detection.lower_bounds.Reduction",
    "study.slurm.Submission",
    "study.summary.Progress",
]
# Of these classes and their subclasses, only the members named are for users.
ONLY = {
    "BNS": [],
    "ChartRun": ["paths", "labels", "plot", "model", "mean_time_between_false_alarms"],
    "ChartStatus": ["model", "mean_time_between_false_alarms"],
    "Decisions": ["by_sensor", "records", "to_frame"],
    "Domain": [],
    "Episode": ["sensors"],
    "Misfit": [],
    "Generator": [],
    "Hypotheses": ["pressure", "rate_function", "kl_rate"],
    "Hypothesis": [],
    "JointJumps": [],
    "JumpLaw": [],
    "Evaluation": ["plot", "problem"],
    "ExitTime": ["survival", "cdf", "quantile", "plot"],
    "Mesh": ["read", "from_arrays", "refined"],
    "Model": [],
    "Problem": [],
    "Sensor": [],
    "Sequences": [],
    "Study": [],
    "Xi": [],
    "HeldOutErrors": [],
    "Progress": [],
}
HIDDEN = {
    "saved",
    "as_dict",
    "summary",
    "starts",
    "state",
    "ChartRule",
    "Earlier",
    "Law",
    "Observations",
    "Rule",
    "Runner",
}  # members, and types
RETURNED = {"ExitTime", "Measure", "Sequences", "Solution"}  # users call no constructor of these


def reference() -> str:
    package = griffe.load("pide", search_paths=[ROOT], allow_inspection=False)
    sections = {name: dict(_exports(package.modules_collection[name])) for name in MODULES}
    sections["Parts of results"] = {package[path].name: package[path] for path in PARTS}
    parts, links = [HEAD.strip()], {}
    for section in sections.values():
        for name, thing in section.items():
            anchor = _heading(name, thing).replace(".", "").replace(" ", "-").lower()
            links[thing.path] = f"[`{thing.name}`](#{anchor})"
    for title, section in sections.items():
        parts += [f"## {title}", " ·\n".join(links[thing.path] for thing in section.values())]
        for name, thing in section.items():
            parts.append(f"### {_heading(name, thing)}")
            if thing.is_class:
                parts += _class(thing, links, exported=title in MODULES)
            else:
                parts += [_code(_signature(thing.name, thing)), _docstring(thing)]
    return "\n\n".join(parts) + "\n"


def _exports(module: griffe.Module) -> Iterator[tuple[str, griffe.Object]]:
    """Functions, and then classes. A lazy module's names are those that its stub imports."""
    imported = [name for name, target in module.imports.items() if target.startswith("pide.")]
    for name in sorted(imported, key=lambda name: (name[0].isupper(), name)):
        if module[name].is_alias and not (thing := module[name].final_target).is_module:
            yield f"{module.path}.{name}", thing


def _heading(name: str, thing: griffe.Object) -> str:
    return "class " * thing.is_class + name


def _class(kind: griffe.Class, links: dict[str, str], exported: bool) -> Iterator[str]:
    family = [kind, *kind.mro()]
    if any(base.name == "Result" for base in family):
        fields = [a for a in kind.attributes.values() if "property" not in a.labels]
        shown = [field for field in fields if str(field.annotation) not in HIDDEN]
        yield _code("\n".join(f"{field.name}: {field.annotation}" for field in shown))
    elif exported and kind.name not in RETURNED and "__init__" in kind.all_members:
        yield _code(_signature(kind.name, kind.all_members["__init__"], returns=False))
    yield _docstring(kind)
    # What it has from a base with an entry of its own is told there.
    told = [base for base in family[1:] if base.path in links]
    if told:
        yield f"Extends {', '.join(links[base.path] for base in told)}."
    only = next((ONLY[base.name] for base in family if base.name in ONLY), None)
    members = {
        name: member
        for base in reversed(family)
        if not any(base in (other, *other.mro()) for other in told)
        for name, member in base.members.items()
        if (member.is_function or "property" in member.labels)
        and (name == "__call__" or name[0] != "_")
        and (name not in HIDDEN if only is None else name in only)
    }
    if members:
        yield "\n".join(map(_member, members.values()))


def _member(member: griffe.Object) -> str:
    head = f"{member.name}: {member.annotation}" if member.is_attribute else member.name
    if member.is_function:
        owner = f"{member.parent.name}." * ("classmethod" in member.labels)
        head = _signature(owner + member.name, member, width=1000)
    return f"- `{head}`\n  {' '.join(_docstring(member).split())}"


def _signature(name: str, function: griffe.Function, returns: bool = True, width: int = 100) -> str:
    words, kinds = [], griffe.ParameterKind
    for p in function.parameters:
        if p.kind is kinds.keyword_only and not any(word[0] == "*" for word in words):
            words.append("*")
        if stars := {kinds.var_positional: "*", kinds.var_keyword: "**"}.get(p.kind):
            words.append(f"{stars}{p.name}: {p.annotation}")
        elif p.name not in ("self", "cls") and p.name[0] != "_" and str(p.annotation) != "ClassVar":
            words.append(f"{p.name}: {p.annotation}" + (f" = {p.default}" if p.default else ""))
    end = f" -> {function.returns}" * returns
    if len(line := f"{name}({', '.join(words)}){end}") <= width:
        return line
    return "".join([f"{name}(\n", *(f"    {word},\n" for word in words), f"){end}"])


def _code(text: str) -> str:
    return f"```pyi\n{text}\n```"


def _docstring(thing: griffe.Object) -> str:
    if not thing.docstring:
        raise ValueError(f"{thing.path} is public, and needs a docstring")
    return thing.docstring.value.replace("``", "`")


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
