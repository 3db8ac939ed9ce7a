"""The plugin contract and the analysis, with plugins whose right output is known."""

import numpy as np
import pytest

from stream_asa import UserError
from stream_asa.dsp.gammatone import CENTRES_HZ
from stream_asa.engine.plugin import Plugin, PluginSettings
from stream_asa.engine.splitter import Splitter
from tests.helpers import RATE, level_db, sine


class Crossover(Plugin):
    streams = ("low", "high")
    provides = ("crossover_hz",)

    def prepare(self, framing, seed):
        low = framing.bin_hz < 1500
        self.masks = np.stack([low, ~low]).astype(np.complex64)

    def process(self, frame):
        frame.masks = self.masks
        frame.published["crossover_hz"] = 1500


class LateCrossover(Crossover):
    delay_hops = 3


class Listener(Plugin):
    needs = ("crossover_hz",)

    def prepare(self, framing, seed):
        pass

    def process(self, frame):
        self.heard = frame.published["crossover_hz"], frame.gammatonegram_db.copy()


def chain(*types):
    return [kind(PluginSettings(plugin=kind.__name__)) for kind in types]


@pytest.mark.parametrize("rate", [8_000, 11_025, 44_100, 48_000, 192_000])
@pytest.mark.parametrize("plugin", [Crossover, LateCrossover])
def test_masks_split_two_tones_at_the_declared_delay(plugin, rate):
    low, high = (np.sin(2 * np.pi * hz * np.arange(rate) / rate) for hz in (310, 2930))
    splitter = Splitter(chain(plugin), rate, seed=0)
    late = splitter.latency_samples
    assert late == (2 + plugin.delay_hops) * splitter.framing.hop_samples
    out = splitter.process((low + high).astype(np.float32))[:, late:]
    assert level_db((out - np.stack([low, high])[:, :-late])[:, rate // 2 :]) < -55


def test_an_offset_goes_to_the_last_stream():
    tone = 0.01 * sine(200, 2 * RATE)
    low, rest = Splitter(chain(Crossover), RATE, seed=0).process(tone + 0.5)[:, RATE:]
    assert level_db(low) == pytest.approx(level_db(tone), abs=0.1)
    assert rest.mean() == pytest.approx(0.5, abs=1e-3)


@pytest.mark.parametrize("rate", [16_000, 44_100, 96_000])
def test_a_later_plugin_sees_a_calibrated_gammatonegram(rate):
    plugins = chain(Crossover, Listener)
    tone = 2**0.5 * 1e-6 * 10 ** (70 / 20) * np.sin(2 * np.pi * 1000 * np.arange(rate // 5) / rate)
    Splitter(plugins, rate, seed=0).process(tone.astype(np.float32))
    published, column_db = plugins[1].heard
    assert published == 1500
    assert CENTRES_HZ[column_db.argmax()] == pytest.approx(1000, abs=40)
    assert column_db.max() == pytest.approx(62.8, abs=1)


def test_a_chain_in_the_wrong_order_is_refused():
    with pytest.raises(UserError, match="'Listener' needs crossover_hz"):
        Splitter(chain(Listener, Crossover), RATE, seed=0)
