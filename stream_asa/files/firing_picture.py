"""Draws the oscillator network: its groups over time, and its map and layers at one moment."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import SubFigure

from stream_asa.files.summary import Summary
from stream_asa.palette import colours
from stream_asa.plugins.oscillators.layout import (
    BINS,
    CAM_LOWEST_HZ,
    CAM_STEP_HZ,
    CENTRES_HZ,
    CHANNELS,
)

_TICKS_HZ = (200, 500, 1000, 2000, 4000)
_ENVELOPE_TICKS_HZ = (100, 200, 300, 400, 500)
_CSM_TINT = "#56b4e9"


def _label_channels(axes: Axes, title: str) -> None:
    axes.set_yticks(np.interp(_TICKS_HZ, CENTRES_HZ, np.arange(CHANNELS)), map(str, _TICKS_HZ))
    axes.set_title(title, loc="left", size=10)


def draw_groups(axes: Axes, summary: Summary) -> None:
    image = np.einsum("tgc,gr->ctr", summary.groups(), [to_rgb(c) for c in colours(3)[:2]])
    extent = 0, summary.end_s, -0.5, CHANNELS - 0.5
    axes.imshow(image.clip(0, 1), origin="lower", aspect="auto", extent=extent)
    axes.axvline(summary.moment_s, color="white", linewidth=0.8, linestyle=":")
    _label_channels(axes, "layer 2: the channels that fire together, as group 1 and group 2")


def draw_moment(figure: SubFigure, summary: Summary) -> None:
    hops, (map_axes, sheet_axes, binder_axes) = summary.moment, figure.subplots(1, 3, sharey=True)
    shown = {"origin": "lower", "aspect": "auto", "extent": (0, BINS, -0.5, CHANNELS - 0.5)}
    row_tints = np.where(hops[-1].is_csm[:, None, None], to_rgb(_CSM_TINT), 1.0)
    map_axes.imshow((hops[-1].cells[..., None] * row_tints).clip(0, 1), **shown)
    map_axes.set_xticks(
        np.subtract(_ENVELOPE_TICKS_HZ, CAM_LOWEST_HZ) / CAM_STEP_HZ, map(str, _ENVELOPE_TICKS_HZ)
    )
    _label_channels(map_axes, f"the map at {summary.moment_s:.2f} s")
    map_axes.set(
        ylabel="channel (Hz)", xlabel="envelope (Hz); blue rows: the channel's own spectrum"
    )

    fired = np.array([hop.sheet for hop in hops])
    last = np.where(fired.any(axis=0), len(hops) - fired[::-1].argmax(axis=0), np.nan)
    image = sheet_axes.imshow(last, cmap="spring", **shown)
    figure.colorbar(image, label="hop")
    _label_channels(sheet_axes, "layer 1: when each unit last fired")
    sheet_axes.set(xlabel="bin")

    tints, first = np.array([*colours(3)[:2], "#888888"]), hops[0].jump_steps.max()
    for hop in hops[1:]:
        new = hop.jump_steps > first
        steps, channels = hop.jump_steps[new] - first, np.flatnonzero(new)
        binder_axes.scatter(steps / 1000, channels, c=tints[hop.groups[new]], marker="|")
    _label_channels(binder_axes, "layer 2: each unit's jumps")
    binder_axes.set(xlabel="thousands of steps")
