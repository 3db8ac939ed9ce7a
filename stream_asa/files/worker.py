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
from stream_asa.engine.layout import arrange
from stream_asa.errors import UserError
from stream_asa.files.channels import Apart, Together
from stream_asa.files.folders import source_tag
from stream_asa.files.messages import Job, Outcome, Progress
from stream_asa.files.reading import Recording, open_recording
from stream_asa.files.summary import Summary
from stream_asa.files.writing import StemWriter
from stream_asa.recording.names import file_stem
from stream_asa.recording.scene import SceneLog, write_labels, write_scene

PICTURE_NAME, SCENE_NAME, LABELS_NAME = "gammatonegram.png", "scene.json", "labels.txt"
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
    layout = arrange(job.preset.plugins())
    is_tracked = layout.provides("credits")
    with open_recording(job.source) as recording:
        channels: Apart | Together = (
            Together(job.preset, recording, job.source)
            if layout.needs_one_guide and recording.channels > 1
            else Apart(job.preset, recording)
        )
        first, log = channels.splitters[0], SceneLog()
        summary = Summary(first.framing, first.streams, recording.channels) if job.plot else None
        if summary:
            first.watch(summary.watch)
        if is_tracked:
            first.watch(log.add)
        frames = _write_stems(job, recording, channels, summary, send)

    ending, end_s = log.ending(), frames / recording.rate_hz
    if is_tracked:
        write_scene(ending, end_s, job.scratch / f"{SCENE_NAME}.partial")
        write_labels(ending, end_s, job.scratch / f"{LABELS_NAME}.partial")
    if summary:
        from stream_asa.files.picture import draw  # matplotlib is slow to load

        draw(summary, ending.credits, job.source.name, job.scratch / f"{PICTURE_NAME}.partial")
    _move_into_place(job)
    zeroed = f"{recording.unusable_samples} samples were not finite or beyond ±1000, and are zero."
    return Outcome(job, warning=zeroed if recording.unusable_samples else None)


def _move_into_place(job: Job) -> None:
    job.folder.mkdir(exist_ok=True)
    if (
        job.folder / f"{file_stem(job.preset.streams()[0])}.wav"
    ).exists():  # it would show the old stems
        (job.folder / PICTURE_NAME).unlink(missing_ok=True)
    for finished in list(job.scratch.iterdir()):
        shutil.move(finished, job.folder / finished.stem)


def _write_stems(
    job: Job, recording: Recording, channels: Apart | Together, summary: Summary | None, send: Send
) -> int:
    """Returns their length."""
    with ExitStack() as stack:
        kind = recording.rate_hz, recording.channels, source_tag(job.source)
        writers = [
            stack.enter_context(closing(StemWriter(job.scratch / f"{stem}.wav.partial", *kind)))
            for stem in map(file_stem, job.preset.streams())
        ]
        done, reported_at = 0, 0.0
        for stems in _aligned_stems(recording, channels):
            for writer, stem in zip(writers, stems, strict=True):
                writer.write(stem)
            if summary:
                summary.add(stems)
            done += stems.shape[1]
            if recording.expected_frames and time.monotonic() > reported_at + _REPORT_EVERY_S:
                reported_at = time.monotonic()
                send(Progress(job, min(done / recording.expected_frames, 1)))
    return done


def _aligned_stems(recording: Recording, channels: Apart | Together) -> Iterator[Floats]:
    """Yields (streams, frames, channels), with the engine's delay taken out."""
    to_drop = channels.splitters[0].latency_samples
    tail = np.zeros((to_drop, recording.channels), np.float32)
    for block in itertools.chain(recording.blocks, [tail]):
        recording.unusable_samples += int(block.size - np.count_nonzero(abs(block) <= MAX_SAMPLE))
        yield channels.split(block)[:, to_drop:]
        to_drop = max(to_drop - len(block), 0)


if __name__ == "__main__":
    serve(main)
