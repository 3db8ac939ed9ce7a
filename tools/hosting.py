"""Score and time hosted models beside a plain streaming loop of the kind that their makers give."""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
import soxr

from stream_asa.demo import DEMO_RECORDING
from stream_asa.dsp.arrays import Floats
from stream_asa.errors import UserError
from stream_asa.plugins.graphs import Session, open_session
from tools import systems
from tools.scoring import VOICE_SETS, read_scenes, si_sdr_db

_RATE_HZ, _WINDOW, _ROUNDS = 16_000, 512, 5


def _frames(audio: Floats, hop: int) -> Floats:
    padded = np.pad(audio, (_WINDOW - hop, _WINDOW))
    return np.lib.stride_tricks.sliding_window_view(padded, _WINDOW)[::hop]


def _stateful(session: Session) -> Callable[[Floats], Floats]:
    """The first input and output are the signal, and the others are states in matching order."""
    signal, *names = (tensor.name for tensor in session.get_inputs())
    states = [np.zeros(tensor.shape, np.float32) for tensor in session.get_inputs()[1:]]
    shape = session.get_inputs()[0].shape

    def run(heard: Floats) -> Floats:
        fed = {signal: heard.reshape(shape), **dict(zip(names, states, strict=True))}
        made, *states[:] = session.run(None, fed)
        return np.asarray(made).ravel()

    return run


def _overlap_added(step: Callable[[Floats], Floats], audio: Floats, hop: int) -> Floats:
    out = np.zeros(len(audio) + 3 * _WINDOW, np.float32)
    for number, frame in enumerate(_frames(audio, hop)):
        out[number * hop : number * hop + _WINDOW] += step(frame)
    return out[_WINDOW - hop :][: len(audio)]


def gtcrn(folder: Path, audio: Floats) -> Floats:
    run = _stateful(open_session(folder / "gtcrn_simple.onnx"))
    window = np.sqrt(np.hanning(_WINDOW + 1)[:-1], dtype=np.float32)

    def step(frame: Floats) -> Floats:
        enhanced = run(np.fft.rfft(frame * window).view(np.float32))
        return np.asarray(np.fft.irfft(enhanced.view(np.complex64)) * window)

    return _overlap_added(step, audio, 256)


def dtln(folder: Path, audio: Floats) -> Floats:
    first, second = (_stateful(open_session(folder / f"model_{n}.onnx")) for n in (1, 2))

    def step(frame: Floats) -> Floats:
        spectrum = np.fft.rfft(frame)
        return second(np.asarray(np.fft.irfft(spectrum * first(np.abs(spectrum))), np.float32))

    return _overlap_added(step, audio, 128)


def _cpu_s(work: Callable[[], object]) -> float:
    started_s = time.process_time()
    work()
    return time.process_time() - started_s


def _row(name: str, loop: Callable[[Floats], Floats], folder: Path, scenes: Path) -> str:
    settings = ["chain=[{plugin: onnx_model}]", f"onnx_model.model={name}"]
    hosted = partial(systems.ours, "stems", settings=[*settings, f"onnx_model.weights={folder}"])
    gains_db = []
    for scene in read_scenes(scenes, systems.PEER_RATE_HZ):
        if scene.set_name in VOICE_SETS:
            own = loop(soxr.resample(scene.mix, systems.PEER_RATE_HZ, _RATE_HZ))
            own = soxr.resample(own, _RATE_HZ, systems.PEER_RATE_HZ)
            voices = scene.mix, own, hosted().separate(scene.mix)["voice"]
            scores_db = np.array([si_sdr_db(voice, scene.parts["voice"]) for voice in voices])
            gains_db.append(scores_db[1:] - scores_db[0])
    audio = soundfile.read(DEMO_RECORDING, dtype="float32")[0]
    low, blocks = soxr.resample(audio, systems.PEER_RATE_HZ, _RATE_HZ), audio.reshape(-1, 480)
    system = hosted()
    times_s = [
        (_cpu_s(lambda: loop(low)), _cpu_s(lambda: list(map(system.process, blocks))))
        for _ in range(_ROUNDS)
    ]
    bare_s, hosted_s = np.median(times_s, axis=0)
    cells = [f"{gain:.2f}" for gain in np.mean(gains_db, axis=0)]
    cells += [f"{1000 * system.delay_samples / systems.PEER_RATE_HZ:.1f} ms"]
    cells += [f"{bare_s * _RATE_HZ / len(low):.1%}", f"{hosted_s / bare_s - 1:+.0%}"]
    return f"| {name} | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", type=Path, help="a folder with GTCRN's and DTLN's ONNX files")
    parser.add_argument("scenes", type=Path)
    args = parser.parse_args()
    print("| Model | voice, bare | voice, hosted | Delay | CPU, bare | Hosting adds |")
    print("|---|---|---|---|---|---|")
    for loop in (gtcrn, dtln):
        print(_row(loop.__name__, partial(loop, args.weights), args.weights, args.scenes))


if __name__ == "__main__":
    try:
        main()
    except (UserError, OSError) as error:
        raise SystemExit(f"error: {error}") from None
