"""One take: the input, every stream and the scene, in files that line up."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from stream_asa.dsp.arrays import Floats
from stream_asa.plugins.scene_report import Credit, Hypothesis
from stream_asa.recording.names import file_stem
from stream_asa.recording.scene import GrowingScene
from stream_asa.recording.track import Track


class Take:
    """Positions are frames from its start."""

    def __init__(self, folder: Path, rate_hz: int) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._rate_hz = folder, rate_hz
        earlier = (re.search(r"-take(\d+)\.\w+$", name) for name in os.listdir(folder))
        self._number = max((int(found[1]) for found in earlier if found), default=0)
        while True:  # another run may record into the same folder
            self._number += 1
            with suppress(FileExistsError):
                self._input = Track(self.path("input"), rate_hz)
                break
        self._streams: dict[str, Track] = {}
        self._scene: GrowingScene | None = None

    def path(self, name: str, suffix: str = "wav") -> Path:
        return self._folder / f"{name}-take{self._number:03}.{suffix}"

    def write(self, at: int, heard: Floats, streams: Mapping[str, Floats], late: int) -> None:
        self._input.write_at(at, heard)
        for name, samples in streams.items():
            if (key := name.casefold()) not in self._streams:
                self._streams[key] = Track(self.path(file_stem(name)), self._rate_hz)
            self._streams[key].write_at(at - late, samples)

    def note(self, origin: int, credits: Sequence[Credit], posterior: Sequence[Hypothesis]) -> None:
        """Their times count from `origin`."""
        self._scene = self._scene or GrowingScene(self.path("scene", "json"))
        end_s = self._input.frames / self._rate_hz
        self._scene.add(credits, posterior, origin / self._rate_hz, end_s)

    def close(self) -> None:
        """All end where the streams do, which is the chain's delay before the input."""
        frames = max((t.frames for t in self._streams.values()), default=self._input.frames)
        for track in (self._input, *self._streams.values()):
            with suppress(OSError):  # its header is good for what it holds
                track.close(frames)
        if self._scene:
            self._scene.close()
