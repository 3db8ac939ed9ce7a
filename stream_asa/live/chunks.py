"""Joins chunks of audio, so that few and large ones pass between the processes."""

from collections.abc import Iterable

import numpy as np

from stream_asa.live.messages import Chunk


def joined(chunks: Iterable[Chunk]) -> list[Chunk]:
    runs: list[list[Chunk]] = []
    for chunk in chunks:
        if not runs or not _continues(runs[-1][-1], chunk):
            runs.append([])
        runs[-1].append(chunk)
    return [_whole(run) for run in runs]


def _continues(one: Chunk, other: Chunk) -> bool:
    return (
        one.position + len(one.heard) == other.position
        and one.streams.keys() == other.streams.keys()
        and one.latency_samples == other.latency_samples
        and len({c.played.shape[1] for c in (one, other) if c.played is not None}) < 2
    )


def _whole(run: list[Chunk]) -> Chunk:
    played = [chunk.played for chunk in run if chunk.played is not None]
    return Chunk(
        run[0].position,
        np.concatenate([chunk.heard for chunk in run]),
        {name: np.concatenate([c.streams[name] for c in run]) for name in run[0].streams},
        run[0].latency_samples,
        np.concatenate(played) if played else None,
    )
