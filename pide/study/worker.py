"""A child process that runs cases, so that a crash costs one case and not the study."""

import json
import os
import re
import signal
import threading
import time
from pathlib import Path
from typing import Any

import cloudpickle
from loky import BrokenProcessPool, ProcessPoolExecutor

from pide.errors import InputError, SolveError
from pide.numerics.ranks import leave_launcher
from pide.study.description import Study
from pide.study.store import OK, Outcome, Writer

type Batch = dict[str, int]  # the cases' numbers, by their keys

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")

_child: dict[str, Any] = {}  # in a child: its study, and its writer


class Worker:
    def __init__(self, study: Study, folder: Path | None) -> None:
        self._study, self._folder, self._closed = study, folder, False
        self._pool: ProcessPoolExecutor | None = None
        self._busy = False

    def __call__(self, batch: Batch) -> list[Outcome]:
        """Run and store these cases. After a crash each runs alone, to find which it was."""
        try:
            return self._attempt(batch)
        except BrokenProcessPool:
            return [self._alone(key, number) for key, number in batch.items()]

    def close(self) -> None:
        self._closed = True
        if self._pool:
            # An idle child ends by itself: a killed one leaves MPI's shared memory behind.
            self._pool.shutdown(wait=self._busy, kill_workers=self._busy)

    def _attempt(self, batch: Batch) -> list[Outcome]:
        if self._closed:
            raise SolveError("the study was stopped")
        if self._pool is None:
            start = cloudpickle.dumps(self._study), self._folder, os.getpid()
            self._pool = ProcessPoolExecutor(1, initializer=_start, initargs=start, env=_ONE_THREAD)
        self._busy = True
        try:
            return self._pool.submit(_run, batch).result()
        except BrokenProcessPool:
            self._pool = None
            raise
        finally:
            self._busy = False

    def _alone(self, key: str, number: int) -> Outcome:
        try:
            return self._attempt({key: number})[0]
        except BrokenProcessPool as error:
            cause = re.search(r"exit codes of the workers are \{(.*?)\}", str(error))
            outcome = Outcome(f"crashed: {cause[1] if cause else error}", {}, time.time())
        if self._folder:
            inputs = self._study.inputs(self._study.all_cases[number])
            (writer := Writer(self._folder)).add(key, inputs, outcome)
            writer.sync()
        return outcome


def _start(pickled: bytes, folder: Path | None, parent: int) -> None:
    # The study is unpacked only now, as a user's function may import MPI.
    leave_launcher()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    _child.update(pickled=pickled, folder=folder)


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def _run(batch: Batch) -> list[Outcome]:
    if "study" not in _child:
        study, folder = cloudpickle.loads(_child["pickled"]), _child["folder"]
        study.require_code_unchanged()
        _child.update(study=study, writer=folder and Writer(folder))
    study, writer, found = _child["study"], _child["writer"], []
    for key, number in batch.items():
        inputs = study.inputs(study.all_cases[number])
        found.append(_outcome(study, inputs))
        if writer:
            writer.add(key, inputs, found[-1])
    if writer:
        writer.sync()
    return found


def _outcome(study: Study, inputs: dict[str, Any]) -> Outcome:
    try:
        row = study.prepare(inputs)()
        json.dumps(row)
        return Outcome(OK, row, time.time())
    except (Exception, SystemExit) as error:
        ours = isinstance(error, InputError | SolveError)
        cause = str(error) if ours else f"{type(error).__name__}: {error}"
        return Outcome(" ".join(cause.split())[:500], {}, time.time())
