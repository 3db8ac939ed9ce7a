"""The format of a model's description. docs/models.md explains it."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from stream_asa.documents.document import Version, read_document
from stream_asa.documents.validation import validate
from stream_asa.engine.settings import Settings, parameter
from stream_asa.errors import UserError, choices

_SHIPPED_FOLDER = Path(__file__).parent / "models"
MAX_WINDOW = 65_536

Axis = Literal["1", "samples", "bins", "parts", "streams"]
WindowShape = Literal["rectangular", "hann", "sqrt_hann", "hamming", "vorbis"]


class Tensor(Settings):
    name: str
    """The tensor's name in the graph."""
    signal: Literal["hop", "window", "spectrum", "magnitude", "mask"]
    """What it holds: hop, window, spectrum, magnitude or mask."""
    axes: list[Axis] = Field(max_length=8)
    """What each axis is, as in [1, bins, 1, parts]."""

    @model_validator(mode="after")
    def _axes_suit_the_signal(self) -> Self:
        needed = {"samples"} if self.signal in ("hop", "window") else {"bins"}
        if self.signal == "spectrum" or (self.signal == "mask" and "parts" in self.axes):
            needed.add("parts")
        named = [axis for axis in self.axes if axis != "1"]
        if set(named) - {"streams"} != needed or len(set(named)) < len(named):
            raise UserError(
                f"the axes of '{self.name}' are [{', '.join(self.axes)}]. A {self.signal} has "
                f"{' and '.join(sorted(needed))}, once; write 1 for any other axis."
            )
        return self


class State(Settings):
    input: str
    """The input's name. A * stands for the same text in both names."""
    output: str
    """The output that is fed back into it."""
    initial: float = 0.0
    initial_file: str | None = None
    """A .npy file beside the weights, in place of `initial`."""
    shape: list[Annotated[int, Field(ge=1)]] | None = None
    """Needed only where the graph leaves more than its batch axis open."""


class Graph(Settings):
    file: str
    """The ONNX file."""
    sha256: str | None = Field(None, pattern="^[0-9a-fA-F]{64}$")
    input: Tensor
    output: Tensor
    states: list[State] = Field(default_factory=list)
    constants: dict[str, float] = Field(default_factory=dict)


class Description(Settings):
    version: Version = 1
    about: str = ""
    rate_hz: int = parameter(..., "The model's sample rate.", low=4_000, high=192_000, unit="Hz")
    window: int = parameter(..., "Samples in a frame.", low=1, high=MAX_WINDOW)
    hop: int = parameter(..., "Samples from one frame to the next.", low=1, high=MAX_WINDOW)
    analysis_window: WindowShape = "rectangular"
    synthesis_window: WindowShape | None = None
    """Else the same as for analysis."""
    overlap_add: Literal["normalised", "plain"] = "normalised"
    scale: float = parameter(1.0, "What the model takes for full scale.", low=1e-6, high=2**31)
    delay_samples: int | None = parameter(
        None, "How late its output is, for when that cannot be measured.", low=0, high=MAX_WINDOW
    )
    measure_delay: bool = True
    """If false, `delay_samples` is taken at its word."""
    streams: list[str] = Field(["voice"], min_length=1)
    stages: list[Graph] = Field(min_length=1, max_length=8)
    """The graphs, in order."""


def shipped() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_SHIPPED_FOLDER.glob("*.yaml"))}


def read(path: Path) -> Description:
    advice = f"Give a YAML file or a shipped name. {choices(path.name, shipped())}"
    document = read_document(path, "model description", advice)
    found = validate(document, Description, document.tree)
    if found.hop > found.window:
        raise document.error(("hop",), f"found {found.hop}. It cannot exceed the window.")
    is_tapered = {found.analysis_window, found.synthesis_window} & {"hann", "sqrt_hann", "vorbis"}
    if is_tapered and found.hop == found.window and found.stages[-1].output.signal != "hop":
        raise document.error(("hop",), "frames that taper to zero must overlap. Shorten it.")
    given = None
    for number, stage in enumerate(found.stages):
        at, taken = ("stages", number), stage.input.signal
        if taken == "mask" or "streams" in stage.input.axes:
            raise document.error((*at, "input"), "an input is one signal, and not a mask.")
        if given and (given == "hop") != (taken == "hop"):
            raise document.error(
                (*at, "input"), f"the stage before gives a {given}, not a {taken}."
            )
        given = stage.output.signal
        if taken == "hop" and given != "hop":
            raise document.error((*at, "output"), "a stage that takes a hop must give a hop.")
        is_last = number == len(found.stages) - 1
        if "streams" in stage.output.axes and not is_last:
            raise document.error((*at, "output"), "only the last stage can have a streams axis.")
        if is_last and len(found.streams) > 1 and "streams" not in stage.output.axes:
            raise document.error((*at, "output"), "there are several streams: name their axis.")
    return found
