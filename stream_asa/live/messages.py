"""What the control process, the engine process and a chain's process tell each other."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from stream_asa.dsp.arrays import Floats
from stream_asa.engine.delay import DelayItems
from stream_asa.engine.routing import Route
from stream_asa.live.devices import Device
from stream_asa.plugins.firing import Firing
from stream_asa.plugins.scene_report import Credit, Hypothesis, Occupant
from stream_asa.presets.schema import AudioSettings

# From the control process to the engine: a `Launch`, and then any of `Plan` and `Prepare`.


@dataclass(frozen=True)
class Plan:
    """What to play. Its chain must be the one that is playing, or one that is `Prepared`."""

    key: str
    chain: bytes
    """The seed and the plugins' settings, pickled: the engine never imports a plugin."""
    streams: tuple[str, ...]
    routes: dict[str, Route]
    gains: Floats
    """(outputs, streams)."""
    microphone_gains: Floats
    """(virtual microphones, streams)."""
    spare_outputs: int = 0
    is_held: bool | None = None
    """Whether the device's outputs are kept silent. None leaves it to the howl guard."""
    sends_audio: bool = False


@dataclass(frozen=True)
class Prepare:
    """Warm this plan's chain in place of any other that waits. None drops that one."""

    plan: Plan | None
    number: int


@dataclass(frozen=True)
class Pairing:
    microphone: Device
    output: Device
    rate_hz: int
    listed: tuple[Device, ...] = ()


@dataclass(frozen=True)
class Launch:
    audio: AudioSettings
    plan: Plan
    pipes: tuple[Path, ...] = ()
    """Of the virtual microphones."""
    lost: Pairing | None = None
    """Devices to wait for, in place of choosing any."""
    recording: Path | None = None
    """To play in a loop, in place of any device."""


# From the engine.


@dataclass(frozen=True)
class Waiting:
    reason: str = ""


@dataclass(frozen=True)
class Started:
    """Sent whenever it has opened the devices."""

    pairing: Pairing
    outputs: int
    is_held: bool
    howl_risk: bool
    real_time: bool
    """Of the worker. A callback's priority is the audio system's affair."""
    corrects_drift: bool
    device_delay_s: tuple[float, float]
    """Input and output, as the driver reports them."""


@dataclass(frozen=True)
class Prepared:
    number: int
    problem: str | None = None


class Counters(NamedTuple):
    frames: int
    gaps: int
    """Where the chain was late."""
    xruns: int
    """What the driver has reported."""
    ring_samples: int


@dataclass(frozen=True)
class Chunk:
    """A stretch of audio. Positions count the frames that this engine has captured."""

    position: int
    heard: Floats
    streams: dict[str, Floats]
    """Empty where late audio was skipped."""
    latency_samples: int
    played: Floats | None = None


FAILS, STALLS = "fails", "stalls"


@dataclass
class Report:
    """What a chain has found since its last report."""

    occupants: dict[str, Occupant] = field(default_factory=dict)
    credits: list[Credit] = field(default_factory=list)
    hypotheses: list[Hypothesis] = field(default_factory=list)
    """Only in its last."""
    firing: Firing | None = None
    notices: list[str] = field(default_factory=list)
    faults: dict[tuple[str, str], str] = field(default_factory=dict)
    """By plugin, and whether it `FAILS` or `STALLS`."""
    is_broken: bool = False
    """A plugin with streams keeps failing."""
    origin: int = 0
    """The position from which its times count."""


@dataclass(frozen=True)
class Status:
    """Peaks and load are those since the last status."""

    counters: Counters
    stream_peaks: dict[str, float]
    input_peaks: tuple[float, ...]
    load: float
    delay_items: DelayItems = field(default_factory=list)
    reports: list[Report] = field(default_factory=list)
    chunks: list[Chunk] = field(default_factory=list)


# From the engine to a chain: a `Build`, and then blocks of audio.


@dataclass(frozen=True)
class Build:
    chain: bytes
    rate_hz: int
    benched: frozenset[int]
    """Places in the chain of plugins that are not to be run."""
    marker: Path
    """One byte, in which it keeps the place of the plugin that is running, plus one."""
    engine_id: int
    """On Windows a process's parent may be only a launcher."""


@dataclass(frozen=True)
class Built:
    delay_items: DelayItems
    names: tuple[str, ...]
    dispensable: frozenset[int]
    """Places of the plugins without which some stream still plays."""
    has_compiled: bool
