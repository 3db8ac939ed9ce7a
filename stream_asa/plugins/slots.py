"""Slots: the pieces into which the detector cuts a frame, for a tracker to group."""

from dataclasses import dataclass

from stream_asa.dsp.arrays import Complexes, Floats

SLOT_KINDS = ("voice", "voice", "tonal", "tonal", "transient", "ambience")
"""The talker model has only the first two, and a third for all the rest."""
IDENTIFIED_SLOTS = 4
"""The first so many have embeddings."""
EMBEDDING_SIZE = 48


@dataclass
class Slots:
    """Published as `slots`, for the frame that the detector's masks are for.

    A slot keeps its sound through an unbroken run. The two of a kind may swap at any pause.
    """

    masks: Complexes
    """(slots, bins), summing to 1. The two of a kind add up to that kind's mask."""
    band_power: Floats
    """(slots, bands): what each mask lets through."""
    embeddings: Floats
    """(IDENTIFIED_SLOTS, EMBEDDING_SIZE), of unit length: whose the last 0.3 s in a slot were."""
    weights: Floats
    """(IDENTIFIED_SLOTS,): from 0 to 1, how much each embedding counts in a mean."""
    is_fresh: bool = False
    """Whether this hop renewed the embeddings and the weights."""
