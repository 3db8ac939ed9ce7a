"""What the oscillator network shows of itself, for the picture and the page."""

from dataclasses import dataclass

from stream_asa.dsp.arrays import Floats, Ints


@dataclass(frozen=True)
class Firing:
    """Published as `firing`. The arrays are the network's own, and change on every hop."""

    cells: Floats
    """(channels, bins): the map, from 0 to 1."""
    is_csm: Ints
    """(channels,): 1 where a row shows the channel's spectrum, and not its envelope's."""
    sheet: Floats
    """(channels, bins): 1 where a unit of layer 1 was active in this hop."""
    jump_steps: Ints
    """(channels,): when each unit of layer 2 last jumped, in steps of the integration."""
    groups: Ints
    """(channels,): the group that each is in, or -1."""
