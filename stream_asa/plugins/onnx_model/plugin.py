"""A described ONNX model as a stage of the chain."""

from pathlib import Path
from typing import Any, Self

from pydantic import PrivateAttr, model_validator

from stream_asa.dsp.arrays import Floats
from stream_asa.engine.plugin import AudioPlugin, PluginSettings
from stream_asa.engine.settings import parameter
from stream_asa.errors import UserError
from stream_asa.plugins.onnx_model import description

_measured_delays: dict[str, int | None] = {}


class OnnxModelSettings(PluginSettings):
    model: str = parameter(
        ..., "A shipped description's name, or a YAML file.", path_unless=description.shipped()
    )
    weights: Path | None = parameter(
        None, "Your copy of the ONNX file, or its folder; else that of your description."
    )
    checksum: bool = parameter(True, "Refuse weights other than those that were described.")

    _description: description.Description = PrivateAttr()

    @model_validator(mode="after")
    def _read_description(self) -> Self:
        self._description = description.read(self._description_path)
        files = [stage.file for stage in self._description.stages]
        if self.weights and self.weights.is_file() and len(files) > 1:
            raise UserError(f"weights is one file. Give the folder of {' and '.join(files)}.")
        return self

    def settings_files(self) -> list[Path]:
        return [self._description_path]

    @property
    def described(self) -> description.Description:
        return self._description

    @property
    def _description_path(self) -> Path:
        return description.shipped().get(self.model, Path(self.model))

    def files(self) -> list[Path]:
        stages = self.described.stages
        if self.weights and not self.weights.is_dir():
            return [self.weights] * len(stages)
        beside = Path() if self.model in description.shipped() else self._description_path.parent
        return [(self.weights or beside) / stage.file.replace("\\", "/") for stage in stages]

    def fixed(self) -> Any:
        stamps = [path.is_file() and path.stat().st_mtime_ns for path in self.files()]
        return super().fixed(), self.described, stamps


class OnnxModel(AudioPlugin):
    """Any streaming ONNX separator, from a YAML description of its tensors."""

    settings_type = OnnxModelSettings
    settings: OnnxModelSettings

    def __init__(self, settings: OnnxModelSettings) -> None:
        super().__init__(settings)
        model = settings.described
        self.streams = tuple(model.streams)
        self.rate_hz, self.block_samples = model.rate_hz, model.hop

    def prepare(self, rate_hz: int, seed: int) -> None:
        from stream_asa.plugins.onnx_model.binding import BoundStage
        from stream_asa.plugins.onnx_model.pipeline import Pipeline
        from stream_asa.plugins.onnx_model.probing import measure_delay_samples

        settings, model = self.settings, self.settings.described
        stages = [
            BoundStage(model, graph, path, settings.checksum)
            for graph, path in zip(model.stages, settings.files(), strict=True)
        ]
        self._pipeline = Pipeline(model, stages)
        key = repr(settings.fixed())
        if model.measure_delay and key not in _measured_delays:
            _measured_delays[key] = measure_delay_samples(model, self._pipeline)
        measured = _measured_delays.get(key)
        stated = model.window - model.hop if model.delay_samples is None else model.delay_samples
        self.delay_samples = stated if measured is None else measured
        self.remark = (
            f"its lag is not measured, and is taken as {stated} samples"
            if measured is None
            else f"its lag is measured as {measured} samples at {rate_hz} Hz"
            + f", and not the {stated} that its description implies" * (measured != stated)
        )

    def process(self, block: Floats, out: Floats) -> None:
        self._pipeline.process(block, out)

    def reset(self) -> None:
        self._pipeline.reset()
