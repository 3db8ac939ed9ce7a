"""Every number of the model of runs. `python -m tools.tracker.fit` writes `fitted.json`,
but for its section `hindsight`, which is set by hand."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import numpy as np

from stream_asa.dsp.arrays import Floats
from stream_asa.dsp.framing import HOP_S
from stream_asa.plugins.detector.layout import IDENTITY_HOPS
from stream_asa.plugins.slots import EMBEDDING_SIZE

DIMENSIONS = EMBEDDING_SIZE
MAX_SOURCES = 8
HOPS_PER_STEP = IDENTITY_HOPS
"""The detector renews its embeddings once a step."""
STEP_S = HOPS_PER_STEP * HOP_S
FITTED_FILE = Path(__file__).with_name("fitted.json")


@dataclass(frozen=True)
class Parameters:
    """Bonds and costs are in nats. A fit replaces most of these defaults."""

    # Where elements are cut.
    least_weight: float = 0.01
    """A step with less weight than this is a pause, and so is one this far under the peak:"""
    range_db: float = 25.0
    beat_steps: float = 6
    spill: float = 0.04
    """A slot with less than this share of the pair's energy has no element of its own."""
    crowded_overlap: float = 0.1
    crowd_steps: float = 20.0
    uncrowd_steps: float = 80.0
    """A pair is crowded if this share of it was two unlike sounds at once, over the first so
    many steps. That fades over the second. Then both slots have elements, and other bonds."""
    least_flow: float = 0.4
    """When crowded, a beat also ends where the flow, from -1 to 1, is under this."""
    lead_steps: float = 2
    """How late an embedding tells of a change."""

    # The likelihood, in whitened units.
    evidence: float = 0.4
    """Observations for each unit of weight. It is under 1 because steps overlap."""
    own_variance: float = 0.5
    shared_variance: float = 0.5
    """Of what a room and a microphone add to every source."""
    memory: float = 100.0
    """A source's past counts as no more observations than this, so that it can change."""
    enrolment: float = 1.0
    likeness: float = 0.8
    """Enrolled audio may be from another room. It counts as no more than the first, and the
    voice is expected at the second times its mean."""

    # The prior.
    birth: float = 3.0
    leeway: float = 22.0
    """One source's stretches can lie this squared distance apart, however long they are."""
    bond: float = 5.0
    crowded_bond: float = 2.0
    flow_bond: float = 2.0
    """When crowded, a bond is the first plus the second times the flow."""
    pause_bond: float = 1.0
    pause_steps: float = 6.0
    """Over about so long a pause, a bond falls to `pause_bond`."""
    handover: float = 1.5
    """And it is so much less if the sound comes back in the other slot."""
    together: float = 2.0
    apart: float = 12.0
    rivalry: float = 5.0
    """Two slots at once have the bond `together`, less `apart` times their overlap; or when
    crowded, minus this."""

    # Seating.
    extras: float = 0
    """How many more sources there may be than seats."""
    distinct: float = 30.0
    """Sources this squared distance apart deserve a seat each as much as any that are further."""


@dataclass(frozen=True)
class Model:
    parameters: Parameters
    centre: Floats
    whitening: Floats
    """Takes an embedding, less the centre, to where a source's own vary alike on every axis."""
    hindsight: Mapping[str, float] = field(default_factory=dict)
    """Other values for a whole recording. Live, the slots must be trusted as soon as two people
    speak at once; with hindsight there is time to be sure."""

    def with_hindsight(self) -> "Model":
        return replace(self, parameters=replace(self.parameters, **self.hindsight))


@cache
def fitted(name: str) -> Model:
    """For the talker model's slots: `talkers`; `counted`, if their number is given; or `known`,
    beside enrolled ones. For the slots of `sources`: `voices` or `tonal`."""
    whole = json.loads(FITTED_FILE.read_text())
    base = "talkers" if name in ("counted", "known") else name
    space = whole["spaces"]["tonal" if name == "tonal" else "voices"]
    return Model(
        Parameters(**whole["parameters"][base] | whole["parameters"][name]),
        np.array(space["centre"], np.float32),
        np.array(space["whitening"], np.float32),
        whole["hindsight"].get(name, {}),
    )
