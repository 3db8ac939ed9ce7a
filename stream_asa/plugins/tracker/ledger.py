"""The published streams, and which of the posterior's elements have a claim on each.

An element's sound is parted by the detector's kinds, called families here. Each part is given a
stream by itself. So vowels and consonants, which are two sources to the sampler, share a stream,
and a sound that the sampler has lumped with another can still get its own.
"""

from dataclasses import asdict, dataclass

import numpy as np
from numpy.typing import ArrayLike

from stream_asa.dsp.gammatone import CHANNELS
from stream_asa.plugins.detector.layout import KINDS
from stream_asa.plugins.tracker.voices import MAX_VOICES

FAMILIES = len(KINDS)
IS_PITCHED = tuple(kind in ("voice", "tonal") for kind in KINDS)
MAX_STREAMS = 8
MAX_CLAIMS = 256
NO_STREAM = -1


@dataclass(frozen=True)
class Rules:
    """Lists are by family: voice, tonal, transient, ambience. Times are in columns."""

    probation: float = 0.9
    """An element must have had the posterior's support for this long to take a stream."""
    click: float = 12
    """For so long, what the detector hears as unpitched in a pitched element is its onset."""
    salience: ArrayLike = (0.017, 0.006, 0.06, 0.0005)
    """A part must hold this share of the recent energy."""
    recent: float = 28
    memory: float = 900
    hold: float = 560
    """A silent stream is kept for this long."""
    alike: ArrayLike = (0, 0.6, 0.18, 0.2)
    """A part joins a stream of its family whose spectrum is this like its own, from 0 to 1."""
    same: float = 0.995
    """Or any stream that is this like it."""
    habit: ArrayLike = (0.2, 0.45, 0.05, 0.65)
    """How far a mask leans from the posterior towards where each stream has been."""
    kinship: ArrayLike = (0.15, 0.4, 0.07, 0.35)
    """What is added to that likeness for the stream of its source's last element."""
    stranger: ArrayLike = (0, 0.01, 0, 0)
    """Unclaimed sound goes to the residual where no stream of its family has this much habit."""


STREAM = np.dtype(
    [
        ("tenure", "i8"),  # 0 while it is free
        ("family", "i8"),
        ("taken_at", "i8"),
        ("last_label", "i8"),  # of the element that claimed it last
        ("last_heard", "i8"),
        ("spectrum", "f8", CHANNELS),  # energy, over `Rules.memory`
        # Its loudest source in this column, or when it last had one.
        ("kind", "i8"),
        ("step", "f8"),
        ("support", "f8"),
        ("loudest", "f8"),
    ],
    align=True,
)

CLAIM = np.dtype(
    [
        ("label", "i8"),
        ("last_heard", "i8"),
        ("supported", "f8"),  # columns, each by its support
        ("streams", "i8", FAMILIES),
        ("tenures", "i8", FAMILIES),
        ("energy", "f8", FAMILIES),  # over `Rules.recent`, as are the spectra
        ("spectra", "f8", (FAMILIES, CHANNELS)),
    ],
    align=True,
)

LEDGER = np.dtype(
    [
        ("rules", [(name, "f8", np.shape(value)) for name, value in asdict(Rules()).items()]),
        ("size", "i8"),  # streams, without the residual
        ("now", "i8"),
        ("tenures", "i8"),
        ("energy", "f8"),
        ("streams", STREAM, MAX_STREAMS),
        ("claims", CLAIM, MAX_CLAIMS),
        ("rows", "i8", MAX_VOICES),  # each voice's claim
        ("total", "f8", CHANNELS),
        ("habits", "f8", (MAX_STREAMS + 1, CHANNELS)),
        # The result: each stream's share of each family in each channel. The residual is last.
        ("shares", "f4", (FAMILIES, MAX_STREAMS + 1, CHANNELS)),
    ],
    align=True,
)
