"""What passes down the chain on each hop."""

from dataclasses import dataclass, field
from typing import Any

from stream_asa.dsp.arrays import Complexes, Floats


@dataclass
class Frame:
    """One object serves every hop, so a plugin copies whatever it wants to keep."""

    samples: Floats
    """The analysis window's audio, ending with the new hop."""
    spectrum: Complexes
    """(bins,), less any DC offset. A sine of amplitude 1 peaks near 0.5 at any rate."""
    gammatonegram_db: Floats
    """The newest column: one level for each of `dsp.gammatone.CENTRES_HZ`."""
    masks: Complexes
    """(streams, bins), summing to 1 over streams. A plugin with streams puts its own here."""
    end_sample: int = 0
    """How many samples of input there have been, up to the end of this frame."""
    hops: int = 0
    """How many frames there have been, with this one."""
    effort: float = 1.0
    """Falls towards 0 while a live machine is overloaded. A plugin with a budget scales it."""
    published: dict[str, Any] = field(default_factory=dict)
    """What earlier plugins found, under the names in their `provides`."""
