"""What a batch and its workers tell each other."""

from dataclasses import dataclass
from pathlib import Path

from stream_asa.presets.schema import Preset


@dataclass(frozen=True)
class Job:
    source: Path
    folder: Path
    scratch: Path
    """An empty folder on the same disk as `folder`, where unfinished files stay."""
    preset: Preset
    plot: bool


@dataclass(frozen=True)
class Progress:
    job: Job
    part_done: float


@dataclass(frozen=True)
class Outcome:
    job: Job
    problem: str | None = None
    warning: str | None = None
