"""The commands that work on a pair file: gibbs and detect."""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

import pide
from pide.cli.options import option
from pide.cli.output import Json, Plot, report
from pide.errors import InputError
from pide.terminal import visible

app = typer.Typer()
gibbs = typer.Typer(help="Tests between two sources of symbols.", no_args_is_help=True)
app.add_typer(gibbs, name="gibbs")

PairFile = Annotated[Path, typer.Argument(metavar="PAIR", help="A pair file (TOML).")]
Alpha = Annotated[float | None, option("A", "The type I error to meet.")]
Beta = Annotated[float | None, option("B", "The type II error to meet.")]
Threshold = Annotated[float | None, option("C", "Decide h1 when the ratio is above this.")]
Bounds = Annotated[tuple[float, float] | None, option("L R", "The sequential test's thresholds.")]
Sequential = Annotated[bool, typer.Option("--sequential", help="Stop as soon as the ratio allows.")]


@gibbs.command()
def rates(pair: PairFile, as_json: Json = False, plot: Plot = None) -> None:
    """Compute the error exponents, and the extreme means of the ratio."""
    report(lambda: pide.gibbs.rates(pide.load(pair, "pair")), as_json, plot)


@gibbs.command()
def mixture(
    pair: PairFile,
    weight: Annotated[float, option("λ", "The share of h1's Jacobian.")] = 0.0,
    as_json: Json = False,
    plot: Plot = None,
) -> None:
    """Compute the Bayesian mixture test, beside the best mixture and the Bayes test."""
    report(lambda: pide.gibbs.mixture(pide.load(pair, "pair"), weight), as_json, plot)


@gibbs.command()
def length(
    pair: PairFile,
    alpha: Annotated[float, option("A", "The type I error to meet.")],
    beta: Annotated[float, option("B", "The type II error to meet.")],
    as_json: Json = False,
    plot: Plot = None,
) -> None:
    """Find how many symbols these errors need."""
    report(lambda: pide.gibbs.length(pide.load(pair, "pair"), alpha, beta), as_json, plot)


@gibbs.command()
def classify(
    pair: PairFile,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The sequences, gzipped or not.")],
    window: Annotated[int | None, option("N", "Decide for each window, not each record.")] = None,
    step: Annotated[
        int | None, option("S", "From one window's start to the next.", default="the window")
    ] = None,
    sequential: Sequential = False,
    threshold: Threshold = None,
    alpha: Alpha = None,
    beta: Beta = None,
    bounds: Bounds = None,
    format: Annotated[
        str | None, option("NAME", "fasta, fastq, genbank, embl or text.", default="as it starts")
    ] = None,
    encoding: Annotated[str, option("NAME", "The file's encoding, such as utf-16.")] = "utf-8",
    tsv: Annotated[bool, typer.Option("--tsv", help="Print tab-separated values.")] = False,
    bed: Annotated[bool, typer.Option("--bed", help="Print BED.")] = False,
    as_json: Json = False,
    plot: Plot = None,
) -> None:
    """Decide between the pair for each record, in windows, or sequentially."""

    def compute() -> Any:
        if tsv + bed + as_json > 1:
            raise InputError("give only one of --tsv, --bed and --json")
        rule = {"threshold": threshold, "alpha": alpha, "beta": beta, "bounds": bounds}
        stretches = {"window": window, "step": step, "sequential": sequential}
        result = pide.gibbs.classify(
            pide.load(pair, "pair"), file, encoding=encoding, format=format, **stretches, **rule
        )
        if not (tsv or bed):
            return result
        sys.stderr.writelines(f"pide: {visible(note)}\n" for note in result.notes)
        return _Lines(result.tsv() if tsv else result.bed(), result.plot)

    report(compute, as_json, plot)


@app.command()
def detect(
    pair: PairFile,
    n: Annotated[int | None, option("N", "The sample's size.", "--n", default="1")] = None,
    alpha: Alpha = None,
    beta: Beta = None,
    prior: Annotated[float | None, option("P", "The chance of h1.")] = None,
    costs: Annotated[
        tuple[float, float] | None, option("C0 C1", "The costs of a type I and a type II error.")
    ] = None,
    minimax: Annotated[bool, typer.Option("--minimax", help="Minimise the larger risk.")] = False,
    threshold: Threshold = None,
    sequential: Sequential = False,
    bounds: Bounds = None,
    max_length: Annotated[
        int | None, option("N", "The sequential test must decide by this many observations.")
    ] = None,
    tolerance: Annotated[
        float | None, option("T", "The sequential test's relative tolerance.")
    ] = None,
    as_json: Json = False,
    plot: Plot = None,
) -> None:
    """Find the best test on a sample. With both --alpha and --beta, find the sample's size."""

    def compute() -> Any:
        fixed: dict[str, Any] = {"n": n, "prior": prior, "costs": costs, "threshold": threshold}
        fixed = {k: v for k, v in (fixed | {"minimax": minimax or None}).items() if v is not None}
        walks = sequential or bounds is not None or max_length is not None
        both = alpha is not None and beta is not None
        for name in fixed if walks or both else ():
            other = "the sequential test" if walks else "both --alpha and --beta"
            raise InputError(f"--{name} does not go with {other}")
        if tolerance is not None and not walks:
            raise InputError("--tolerance belongs to the sequential test")
        loaded = pide.load(pair, "pair")
        if walks:
            return pide.detection.sequential(
                loaded, bounds, alpha=alpha, beta=beta, max_length=max_length, tolerance=tolerance
            )
        if alpha is not None and beta is not None:
            return pide.detection.length(loaded, alpha, beta)
        return pide.detection.detect(loaded, alpha=alpha, beta=beta, **fixed)

    report(compute, as_json, plot)


class _Lines:
    """A result that prints as these lines."""

    def __init__(self, lines: Iterable[str], plot: Callable[[Path], object]) -> None:
        self.lines, self.plot = lines, plot

    def __str__(self) -> str:
        return "".join(self.lines).removesuffix("\n")
