"""Reads a recipe: the one file that says how the detector is trained."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SHIPPED_RECIPE = Path(__file__).with_name("recipe.toml")


@dataclass(frozen=True)
class BatchShape:
    scenes: int
    hops: int
    pairs: int = 0
    slot_scenes: int = 0
    lookahead_scenes: int = 0
    casts: Sequence[str] = ("scenes",)
    pair_casts: str = "pairs"
    steps: int = 2


@dataclass(frozen=True)
class Stage:
    parts: list[str]
    minutes: float
    learning_rate: float
    batch: BatchShape
    order_hops: int = 1
    """The slots are scored in whichever order fits each stretch of so many hops."""

    @property
    def for_talkers(self) -> bool:
        return "talker_head" in self.parts


@dataclass(frozen=True)
class Recipe:
    seed: int
    average_steps: int
    stages: dict[str, Stage]
    loss: dict[str, float]
    synthetic_clips: dict[str, int]
    source_weights: dict[str, float]
    pools: dict[str, dict[str, float]]
    casts: dict[str, list[dict[str, Any]]]

    @classmethod
    def read(cls, path: Path = SHIPPED_RECIPE) -> "Recipe":
        table = tomllib.loads(path.read_text("utf-8"))
        table["stages"] = {
            name: Stage(**stage | {"batch": BatchShape(**stage["batch"])})
            for name, stage in table["stages"].items()
        }
        return cls(**table)
