"""Run a study's missing cases, on the local cores or on all MPI ranks."""

import os
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import pandas as pd

from pide.errors import require_count
from pide.numerics.ranks import launched_tasks, together, world
from pide.study import store, table
from pide.study.description import Study, load
from pide.study.progress import progress
from pide.study.store import OK, Outcome, Plan
from pide.study.worker import Batch, Worker

type Lane = Callable[[Batch], list[Outcome]]

BATCH_SECONDS = 0.25  # quick cases go out in batches, which cost one message and one sync
MAX_BATCH = 1000

_own_worker: list[Worker] = []  # this rank's, which the first rank calls from afar


def run(
    study: Study | str | Path,
    out: str | Path | None = None,
    *,
    workers: int | None = None,
    quiet: bool = False,
) -> pd.DataFrame:
    """The table of results, with a row for each case. A case that fails has its cause as status.

    With a folder ``out``, each case is stored as it finishes, only the missing and the failed are
    run, and the table is written to results.csv. Under MPI every rank calls this, as one worker.
    Otherwise there are this many ``workers``, by default one a core. ``quiet`` hides the progress.
    """
    study = study if isinstance(study, Study) else load(study)
    folder, plan = None if out is None else Path(out).resolve(), Plan.of(study)

    def missing() -> dict[str, int]:
        if folder:
            plan.write(folder)
            known.update(store.outcomes(folder))
        keys = (key for key, _ in plan.cases)
        return {key: k for k, key in enumerate(keys) if key not in known or known[key].status != OK}

    def finish(new: dict[str, Outcome]) -> pd.DataFrame:
        return table.saved(plan, known | new, folder)

    known: dict[str, Outcome] = {}
    return spread(study, folder, len(plan.cases), missing, finish, workers, quiet)


def spread[T](
    study: Study,
    folder: Path | None,
    total: int,
    missing: Callable[[], dict[str, int]],
    finish: Callable[[dict[str, Outcome]], T],
    workers: int | None = None,
    quiet: bool = False,
) -> T:
    """Run the ``missing`` cases, given by key and number. Only one rank calls the functions."""
    if workers is not None:
        require_count("workers", workers, 1)
    with ExitStack() as stack:
        if launched_tasks() == 1:
            todo, count = missing(), workers or len(os.sched_getaffinity(0))
            lanes = [stack.enter_context(closing(Worker(study, folder))) for _ in range(count)]
            return finish(_drive(lanes, todo, total, quiet))

        from mpi4py.futures import MPICommExecutor

        comm, new, failure = world(), {}, None
        _own_worker[:] = [stack.enter_context(closing(Worker(study, folder)))]
        executor: Any
        with MPICommExecutor(comm) as executor:
            if executor:
                # The executor's first rank only hands out work, so it gets a lane of its own.
                remote = [lambda batch: executor.submit(_work_here, batch).result()]
                try:
                    new = _drive([_work_here, *remote * (comm.size - 1)], missing(), total, quiet)
                except Exception as error:
                    failure = error
        with together(comm):
            if failure:
                raise failure
            result = finish(new) if comm.rank == 0 else None
        return comm.bcast(result)


def _work_here(batch: Batch) -> list[Outcome]:
    return _own_worker[0](batch)


def _drive(
    lanes: Sequence[Lane], todo: dict[str, int], total: int, quiet: bool
) -> dict[str, Outcome]:
    """Hand the next cases to whichever lane is free, which balances uneven ones."""
    waiting = deque(todo)
    found: dict[str, Outcome] = {}
    running: dict[Future[list[Outcome]], tuple[Lane, list[str], float]] = {}
    threads = ThreadPoolExecutor(len(lanes))

    def start(lane: Lane, size: float) -> None:
        size = max(min(size, MAX_BATCH, len(waiting) / (4 * len(lanes))), 1)
        if keys := [waiting.popleft() for _ in range(min(int(size), len(waiting)))]:
            future = threads.submit(lane, {key: todo[key] for key in keys})
            running[future] = lane, keys, time.monotonic()

    try:
        with progress(total - len(todo), total, not quiet) as advance:
            for lane in lanes:
                start(lane, 1)
            while running:
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    lane, keys, began = running.pop(future)
                    found.update(zip(keys, future.result(), strict=True))
                    start(lane, len(keys) * min(2, BATCH_SECONDS / (time.monotonic() - began)))
                    advance(len(keys))
    finally:
        threads.shutdown(wait=False)  # on an interrupt, closing the workers ends the threads
    return found
