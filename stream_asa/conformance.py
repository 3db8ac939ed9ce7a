"""Checks a plugin against the contract. Its author can call `check` from a test."""

import pickle
from collections.abc import Iterator, Sequence

import numpy as np
import soundfile
from scipy.signal import correlate

from stream_asa.demo import DEMO_RECORDING
from stream_asa.documents.document import Document
from stream_asa.documents.validation import validate
from stream_asa.dsp.arrays import Floats
from stream_asa.engine.plugin import AudioPlugin, PluginSettings, Stage
from stream_asa.engine.settings import declarations
from stream_asa.engine.splitter import Splitter
from stream_asa.errors import UserError
from stream_asa.presets.schema import Preset

_RATES_HZ = (48_000, 44_100, 16_000)
_FILTER_DELAY_SAMPLES = 96  # a filter's own, which varies with frequency, cannot be declared


def check(plugin: type[Stage], after: Sequence[str] = (), **parameters: object) -> None:
    """Raises `UserError` with what is wrong. `after` names the plugins that must come before."""
    given = {"plugin": plugin.__name__, **parameters}
    settings = validate(Document("check"), plugin.settings_type, given)
    trial = _Trial(plugin, settings, after)
    if problem := next(trial.problems(), None):
        raise UserError(f"{plugin.__name__} does not conform: {problem}")


class _Trial:
    def __init__(self, plugin: type[Stage], settings: PluginSettings, after: Sequence[str]) -> None:
        self._plugin, self._settings = plugin, settings
        self._before = Preset.model_validate({"chain": [{"plugin": name} for name in after]})
        self._audio = soundfile.read(DEMO_RECORDING, 48_000, 48_000, dtype="float32")[0]

    def _start(self, rate_hz: int = _RATES_HZ[0]) -> tuple[Stage, Splitter]:
        stage = self._plugin(self._settings)
        return stage, Splitter([*self._before.plugins(), stage], rate_hz, seed=0)

    def problems(self) -> Iterator[str]:
        """The engine itself raises for an exception, a NaN or masks of the wrong shape."""
        try:
            pickle.dumps(self._settings)
        except (pickle.PicklingError, AttributeError):
            yield "its settings cannot be sent to another process. Define their class in a module."
        for rate_hz in _RATES_HZ:
            first, second = (self._start(rate_hz)[1] for _ in range(2))
            whole = first.process(self._audio)
            if not np.array_equal(whole, second.process(self._audio)):
                yield "two runs with one seed differ. Keep state in the instance, and use the seed."
        stage, splitter = self._start()
        if len(stage.streams) > 1 and not whole[:-1].any():
            yield "all its streams but the last are silent. Does it set frame.masks?"
        if isinstance(stage, AudioPlugin):
            yield from self._delay_problems(splitter)
        for extreme in (0 * self._audio, np.sign(self._audio), 1e-30 * self._audio):
            splitter.process(extreme)
        stage.reset()
        yield from self._parameter_problems(stage, splitter)

    def _delay_problems(self, splitter: Splitter) -> Iterator[str]:
        late = splitter.latency_samples
        made: Floats = splitter.process(np.pad(self._audio, (0, 2 * late)))[:-1].sum(axis=0)
        likeness = correlate(np.diff(made), np.diff(self._audio))
        measured = int(likeness.argmax()) - (len(self._audio) - 2)
        if likeness.any() and not -1 <= measured - late <= _FILTER_DELAY_SAMPLES:
            yield f"its output is {measured - late:+} samples at 48 kHz from its delay_samples."

    def _parameter_problems(self, stage: Stage, splitter: Splitter) -> Iterator[str]:
        for name, declared in declarations(type(self._settings)).items():
            if not declared.help and name not in PluginSettings.model_fields:
                yield f"'{name}' has no help. Declare it with `parameter`."
            ends = [declared.low, declared.high] if declared.kind != "boolean" else [True, False]
            if declared.live and None in ends and not declared.choices:
                yield f"'{name}' is live, so it needs a low and a high."
            for value in (declared.choices or ends) if declared.live else ():
                stage.settings = self._settings.changed(name, value)
                splitter.process(self._audio[:9_600])
