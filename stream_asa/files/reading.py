"""Decodes a recording block by block."""

import itertools
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np
import soundfile

from stream_asa.dsp.arrays import Floats
from stream_asa.errors import UserError

MAX_CHANNELS = 256
_BLOCK_SAMPLES = 2**16  # over all channels
_UNKNOWN_LENGTH = 2**63 - 1
# No playlists: they would make FFmpeg open other files and addresses.
_FFMPEG_FORMATS = "aac,flac,matroska,mov,mp3,ogg,wav"
_TAG_BYTES = 1024


@dataclass
class Recording:
    rate_hz: int
    channels: int
    expected_frames: int
    """An estimate, and 0 if there is none. Only the end of `blocks` is the end."""
    blocks: Iterator[Floats]
    """Each is (frames, channels)."""
    unusable_samples: int = 0


@contextmanager
def open_recording(path: Path) -> Iterator[Recording]:
    """libsndfile reads what it can read whole, and FFmpeg the rest.

    libsndfile stops early, without a word, in an MP3 whose length it has to guess and in joined
    or unclosed files. FFmpeg, in turn, gets the length of a short Ogg file wrong.
    """
    if path.is_dir():
        raise UserError("this is a folder. Name the files in it, as in FOLDER/*.wav.")
    with ExitStack() as stack:
        file = stack.enter_context(open(path, "rb", buffering=0))
        if not file.seekable():
            raise UserError("this is a pipe. Save the audio to a file first.")
        recording = _with_libsndfile(file, stack) or _with_ffmpeg(file, stack)
        if recording.channels > MAX_CHANNELS:
            raise UserError(
                f"it has {recording.channels} channels. Split it into files of {MAX_CHANNELS}."
            )
        yield recording


def _with_libsndfile(file: BinaryIO, stack: ExitStack) -> Recording | None:
    # By descriptor, so that any name works and no suffix misleads it.
    try:
        sound = stack.enter_context(soundfile.SoundFile(os.dup(file.fileno())))
    except soundfile.LibsndfileError:
        return None
    joined = sound.format == "OGG" and _has_second_ogg_stream(file.name)
    if (
        joined
        or sound.format == "MP3"
        or sound.frames == _UNKNOWN_LENGTH
        or _is_unclosed(file.name)
    ):
        return None

    def blocks() -> Iterator[Floats]:
        done = 0
        try:
            while len(block := sound.read(_BLOCK_SAMPLES // sound.channels, "float32", True)):
                done += len(block)
                yield block
        except soundfile.LibsndfileError:
            raise _damaged(done / sound.samplerate) from None
        if done < sound.frames:  # it skips a damaged stretch, which would shift all that follows
            raise _damaged(done / sound.samplerate)

    return Recording(sound.samplerate, sound.channels, sound.frames, blocks())


def _is_unclosed(path: str) -> bool:
    """A recorder that lost power leaves a WAV file with more audio than its header says."""
    with open(path, "rb") as file:
        header = file.read(8)
        file.seek(8 + int.from_bytes(header[4:], "little"))
        beyond = file.read(_TAG_BYTES)
    return header.startswith(b"RIFF") and len(beyond) == _TAG_BYTES and b"ID3" not in beyond[:4]


def _has_second_ogg_stream(path: str) -> bool:
    first_page = b"OggS\x00\x02"
    with open(path, "rb") as file:
        seen = file.read(len(first_page))[1:]
        while chunk := file.read(2**20):
            seen = seen[1 - len(first_page) :] + chunk
            if first_page in seen:
                return True
    return False


def _with_ffmpeg(file: BinaryIO, stack: ExitStack) -> Recording:
    file.seek(0)
    try:
        options = {"format_whitelist": _FFMPEG_FORMATS, "ignore_length": "1"}
        container = stack.enter_context(
            av.open(file, "r", container_options=options, metadata_errors="ignore")
        )
        frames = _decoded(container)
        first = next(frames)
    except (av.FFmpegError, IndexError, StopIteration, UserError):
        raise UserError("not audio that can be read. Use WAV, FLAC, AIFF, Ogg or MP3.") from None
    rate_hz, channels = first.sample_rate, first.layout.nb_channels

    def blocks() -> Iterator[Floats]:
        to_float, done = av.AudioResampler("flt"), 0
        for frame in itertools.chain([first], frames):
            if (frame.sample_rate, frame.layout.nb_channels) != (rate_hz, channels):
                raise UserError(
                    f"its rate or channel count changes at {done / rate_hz:.1f} s. "
                    "Convert it to WAV first."
                )
            done += frame.samples
            for converted in to_float.resample(frame):
                yield np.asarray(converted.to_ndarray(), np.float32).reshape(-1, channels)

    return Recording(
        rate_hz, channels, (container.duration or 0) * rate_hz // av.time_base, blocks()
    )


def _decoded(container: av.container.InputContainer) -> Iterator[av.AudioFrame]:
    seconds = 0.0
    try:
        for packet in container.demux(container.streams.audio[0]):
            try:
                frames = packet.decode()
            except av.InvalidDataError:
                if container.format.name != "mp3":
                    raise
                continue  # tags between joined MP3 files, or a last frame cut short
            for frame in frames:
                seconds += frame.samples / frame.sample_rate
                yield frame
    except av.FFmpegError:
        raise _damaged(seconds) from None


def _damaged(seconds: float) -> UserError:
    return UserError(
        f"damaged or cut short: only {seconds:.1f} s could be read. "
        "Fetch it again, or save what is left from an audio editor."
    )
