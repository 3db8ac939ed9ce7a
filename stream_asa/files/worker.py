"""A worker process: separates recordings into folders of stems, one at a time."""

import itertools
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from queue import SimpleQueue

import numpy as np

from stream_asa.child import Send, serve
from stream_asa.dsp.analysis import MAX_SAMPLE
from stream_asa.dsp.arrays import Floats
from stream_asa.engine.splitter import Splitter
from stream_asa.errors import UserError
from stream_asa.files.folders import source_tag
from stream_asa.files.messages import Job, Outcome, Progress
from stream_asa.files.reading import Recording, open_recording
from stream_asa.files.summary import Summary
from stream_asa.files.writing import StemWriter

PICTURE_NAME = "gammatonegram.png"
_REPORT_EVERY_S = 0.1


def main(inbox: "SimpleQueue[Job | None]", send: Send) -> None:
    for job in iter(inbox.get, None):
        try:
            send(separate(job, send))
        except UserError as error:
            send(Outcome(job, str(error)))
        except OSError as error:
            where = "" if error.filename in (None, str(job.source)) else f" at {error.filename}"
            send(Outcome(job, f"{error.strerror}{where}. Check the path and its permissions."))


def separate(job: Job, send: Send) -> Outcome:
    """Nothing appears in the job's folder until all of it is complete."""
    with open_recording(job.source) as recording:
        summary = _write_stems(job, recording, send)
    if summary:
        from stream_asa.files.picture import draw  # matplotlib is slow to load

        draw(summary, job.source.name, job.scratch / f"{PICTURE_NAME}.partial")
    job.folder.mkdir(exist_ok=True)
    if (job.folder / f"{job.preset.streams()[0]}.wav").exists():  # it would show the old stems
        (job.folder / PICTURE_NAME).unlink(missing_ok=True)
    for finished in list(job.scratch.iterdir()):
        shutil.move(finished, job.folder / finished.stem)
    zeroed = (
        f"{recording.unusable_samples} samples were not finite or beyond ±1000, and became zero."
    )
    return Outcome(job, warning=zeroed if recording.unusable_samples else None)


def _write_stems(job: Job, recording: Recording, send: Send) -> Summary | None:
    # Channels are separated one by one: a downmix would cancel anti-phase sound.
    splitters = [
        Splitter(job.preset.plugins(), recording.rate_hz, job.preset.seed)
        for _ in range(recording.channels)
    ]
    streams, summary = splitters[0].streams, None
    if job.plot:
        summary = Summary(splitters[0].framing, streams, recording.channels)
        for splitter in splitters:
            splitter.watch(summary.add)
    with ExitStack() as stack:
        kind = recording.rate_hz, recording.channels, source_tag(job.source)
        writers = [
            stack.enter_context(closing(StemWriter(job.scratch / f"{stream}.wav.partial", *kind)))
            for stream in streams
        ]
        done, reported_at = 0, 0.0
        for stems in _aligned_stems(recording, splitters):
            for writer, stem in zip(writers, stems, strict=True):
                writer.write(stem)
            done += stems.shape[1]
            if recording.expected_frames and time.monotonic() > reported_at + _REPORT_EVERY_S:
                reported_at = time.monotonic()
                send(Progress(job, min(done / recording.expected_frames, 1)))
    if summary:
        summary.extend_to(done)
    return summary


def _aligned_stems(recording: Recording, splitters: list[Splitter]) -> Iterator[Floats]:
    """Yields (streams, frames, channels), with the engine's delay taken out."""
    to_drop = splitters[0].latency_samples
    tail = np.zeros((to_drop, recording.channels), np.float32)
    for block in itertools.chain(recording.blocks, [tail]):
        recording.unusable_samples += int(block.size - np.count_nonzero(abs(block) <= MAX_SAMPLE))
        channels = zip(splitters, np.ascontiguousarray(block.T), strict=True)
        stems = np.stack([splitter.process(channel) for splitter, channel in channels], axis=-1)
        yield stems[:, to_drop:]
        to_drop = max(to_drop - len(block), 0)


if __name__ == "__main__":
    serve(main)
