"""What an experiment gives back."""

from dataclasses import dataclass
from math import inf


@dataclass(frozen=True)
class Check:
    label: str
    value: float
    at_least: float = -inf
    at_most: float = inf

    @property
    def holds(self) -> bool:
        return self.at_least <= self.value <= self.at_most

    def __str__(self) -> str:
        limits = [f"≥ {self.at_least:.3g}"] * (self.at_least > -inf)
        limits += [f"≤ {self.at_most:.3g}"] * (self.at_most < inf)
        value = f"{self.value:.2f}" if self.holds else f"**{self.value:.2f}**"
        return f"{self.label}: {value}" + f" ({', '.join(limits)})" * bool(limits)
