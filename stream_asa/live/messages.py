"""What the control process and the engine process tell each other.

To the engine go a `Launch`, once, and then gain matrices.
"""

from dataclasses import dataclass, field

from stream_asa.plugins.scene_report import Occupant
from stream_asa.presets.schema import Preset


@dataclass(frozen=True)
class Launch:
    preset: Preset
    may_restart: bool


@dataclass(frozen=True)
class Restart:
    """It has compiled, and asks to be replaced: the compiler's memory is never given back."""


@dataclass(frozen=True)
class Started:
    input_name: str
    output_name: str
    rate_hz: int
    muted: bool
    howl_risk: bool
    folded_to_mono: bool
    real_time: bool
    """Of the worker. A callback's priority is the audio system's affair."""
    device_delay_s: tuple[float, float]
    """Input and output, as the driver reports them."""


@dataclass(frozen=True)
class Status:
    """Peaks and load are those since the last status."""

    frames: int
    stream_peaks: tuple[float, ...]
    input_peaks: tuple[float, ...]
    load: float
    dropouts: int
    ring_samples: int
    occupants: dict[str, Occupant] = field(default_factory=dict)
