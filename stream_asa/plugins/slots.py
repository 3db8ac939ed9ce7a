"""Voice slots: what the detector passes to the tracker when it splits two talkers."""

from dataclasses import dataclass

from stream_asa.dsp.arrays import Floats

VIEWS = 3
FLOW, PHRASE, TIMBRE = range(VIEWS)
"""Embeddings that stay alike from hop to hop, through a phrase, and for as long as one talks."""
EMBEDDING_SIZE = 16
PHRASE_DECAY = 0.975  # per hop: about 0.2 s


@dataclass
class VoiceSlots:
    """Published as `voice_slots`. Row 0 describes the voice under mask 0, row 1 under mask 1."""

    embeddings: Floats
    """(2, VIEWS, EMBEDDING_SIZE), each of unit length."""
    trust: Floats
    """(2,): from 0, no voice, to 1."""
    pitch_hz: Floats
    gains: Floats
    """(VIEWS,): log odds for each unit of likeness."""
    chance_likeness: Floats
    """(VIEWS,): above this, two embeddings are more likely of one talker than of two."""
