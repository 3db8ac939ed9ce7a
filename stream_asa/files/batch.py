"""Shares a batch of recordings among worker processes."""

import os
import shutil
import tempfile
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path
from queue import Empty, SimpleQueue

from stream_asa.child import Child, Ended, Failed
from stream_asa.errors import UserError
from stream_asa.files.folders import choose_folders
from stream_asa.files.messages import Job, Outcome, Progress
from stream_asa.presets.schema import Preset
from stream_asa.recording.names import file_stem


def distinct(sources: Sequence[Path]) -> list[Path]:
    """A file named twice, as by overlapping patterns, is done once."""
    return list({os.path.abspath(source): source for source in sources}.values())


def separate_all(
    sources: Sequence[Path], parent: Path, preset: Preset, plot: bool, workers: int
) -> Generator[Progress | Outcome, None, None]:
    """One `Outcome` for each source. Closing it stops the work and removes what is partial."""
    try:
        parent.mkdir(parents=True, exist_ok=True)
        folders = choose_folders(sources, parent, list(map(file_stem, preset.streams())))
        scratch = Path(tempfile.mkdtemp(prefix=".unfinished-", dir=parent))
    except OSError as error:
        raise UserError(
            f"cannot write into {parent}: {error.strerror}. Name another folder with -o."
        ) from None
    pool = _Pool(
        Job(source, folder, Path(tempfile.mkdtemp(dir=scratch)), preset, plot)
        for source, folder in zip(sources, folders, strict=True)
    )
    try:
        yield from pool.run(workers)
    finally:
        pool.stop()
        shutil.rmtree(scratch, ignore_errors=True)


class _Pool:
    def __init__(self, jobs: Iterator[Job]) -> None:
        self._jobs = jobs
        self._busy: dict[Child, Job] = {}
        self._messages: SimpleQueue[tuple[Child, object]] = SimpleQueue()

    def run(self, workers: int) -> Iterator[Progress | Outcome]:
        for _ in range(workers):
            self._hand_out(None)
        while self._busy:
            try:
                worker, message = self._messages.get(timeout=0.2)  # Windows needs it for Ctrl-C
            except Empty:
                continue
            if worker not in self._busy:
                continue
            job = self._busy[worker]
            match message:
                case Progress():
                    yield message
                    continue
                case Outcome():
                    yield message
                case Failed(problem):
                    yield Outcome(job, problem)
                case Ended(exit_code):
                    yield Outcome(job, f"its worker died (exit code {exit_code}). Try it again.")
            shutil.rmtree(job.scratch, ignore_errors=True)
            if not (isinstance(message, Outcome) and self._hand_out(worker)):
                worker.stop()
                del self._busy[worker]
                self._hand_out(None)

    def stop(self) -> None:
        for worker in self._busy:
            worker.stop()

    def _hand_out(self, worker: Child | None) -> bool:
        """Gives the next job, if there is one, to `worker` or else to a new worker."""
        job = next(self._jobs, None)
        if job:
            worker = worker or self._start_worker()
            self._busy[worker] = job
            worker.send(job)
        return job is not None

    def _start_worker(self) -> Child:
        # A worker speaks only after its first job, so the name is bound by then.
        worker: Child = Child("stream_asa.files.worker", lambda m: self._messages.put((worker, m)))
        return worker
