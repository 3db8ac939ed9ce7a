import os
import signal
import subprocess
import sys
import tracemalloc

import av
import numpy as np
import psutil
import pytest
import soundfile
from matplotlib.image import imread

from stream_asa import UserError
from stream_asa.files import worker, writing
from stream_asa.files.messages import Job
from stream_asa.files.reading import open_recording
from stream_asa.presets.loading import load
from tests.helpers import KINDS, RATE, cli, level_db, noise, read, separate
from tools.stage.rig import COMMAND, wait_for


@pytest.fixture
def clip(mix):
    return mix[2 * RATE : 2 * RATE + 30_001]


def save(path, audio, rate=RATE, subtype="FLOAT", container="WAV"):
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "wb") as file:
        soundfile.write(file, audio, rate, subtype, format=container)
    return path


def stems(folder):
    return np.stack([read(folder / f"{kind}.wav") for kind in KINDS])


def split(source, plot=False):
    """Runs a worker's job in this process."""
    job = Job(source, source.parent / "out", source.parent / "scratch", load("stems"), plot)
    job.scratch.mkdir(exist_ok=True)
    worker.separate(job, lambda _: None)
    return job.folder


def decoded(path):
    with open_recording(path) as recording:
        return np.concatenate(list(recording.blocks))


@pytest.mark.parametrize(
    ("container", "subtype", "rate", "channels"),
    [
        ("WAV", "PCM_U8", 8_000, 1),
        ("WAV", "ULAW", 4_000, 1),
        ("WAV", "DOUBLE", 384_000, 1),
        ("WAVEX", "PCM_24", 96_000, 9),
        ("FLAC", "PCM_24", 192_000, 2),
        ("AIFF", "PCM_16", 22_050, 2),
        ("OGG", "VORBIS", 44_100, 2),
        ("OGG", "OPUS", 16_000, 1),
        ("MP3", "MPEG_LAYER_III", 44_100, 2),
    ],
)
def test_stems_match_the_input_in_any_format(tmp_path, clip, container, subtype, rate, channels):
    audio = np.stack([np.roll(clip, 999 * c) for c in range(channels)], axis=1)
    source = save(tmp_path / "misnamed.raw", audio, rate, subtype, container)
    folder = split(source)
    info = soundfile.info(folder / "voice.wav")
    assert (info.format, info.subtype, info.samplerate) == ("WAV", "FLOAT", rate)
    assert (info.channels, info.frames) == (channels, len(clip))
    with open(os.open(source, os.O_RDONLY), "rb") as file:
        assert level_db(stems(folder).sum(axis=0) - soundfile.read(file)[0]) < -120


@pytest.mark.parametrize("frames", [0, 1, 5, 511, 513])
def test_a_tiny_file_keeps_its_length_and_gets_a_picture(tmp_path, frames):
    folder = split(save(tmp_path / "a.wav", noise(frames)), plot=True)
    assert stems(folder).sum(axis=0) == pytest.approx(noise(frames), abs=1e-6)
    assert imread(folder / "gammatonegram.png").shape[1] > 1000


def test_anti_phase_and_silent_channels_separate_like_mono(tmp_path, clip):
    out = stems(split(save(tmp_path / "a.wav", np.stack([0 * clip, clip, -clip], axis=1))))
    mono = np.stack(list(separate(clip).values()))
    assert not out[..., 0].any()
    assert np.array_equal(out[..., 1], mono)
    assert abs(out[..., 2] + mono).max() < 1e-5


def test_an_mp3_with_no_length_header_is_read_to_its_end(tmp_path, clip):
    audio = np.concatenate([0.5 * noise(RATE), np.zeros(5 * RATE, np.float32), clip])
    path = save(tmp_path / "a.mp3", audio, RATE, "MPEG_LAYER_III", "MP3")
    with av.open(str(path)) as container:
        frames = [bytes(packet) for packet in container.demux()]
    path.write_bytes(b"".join(frames[2:]))
    assert soundfile.info(path).frames < 0.7 * len(audio), "libsndfile alone would stop early"
    assert len(decoded(path)) == pytest.approx(len(audio), abs=3_000)


@pytest.mark.parametrize(("container", "subtype"), [("MP3", "MPEG_LAYER_III"), ("OGG", "VORBIS")])
def test_joined_files_are_read_to_the_end(tmp_path, mix, container, subtype):
    halves = [save(tmp_path / name, mix, RATE, subtype, container).read_bytes() for name in "ab"]
    (tmp_path / "joined").write_bytes(b"".join(halves))
    assert len(decoded(tmp_path / "joined")) == pytest.approx(2 * len(mix), abs=4_000)


@pytest.mark.parametrize("declared_frames", [0, 9_000])
def test_a_crashed_recorders_wav_is_read_to_its_end(tmp_path, clip, declared_frames):
    whole = save(tmp_path / "a.wav", clip, subtype="PCM_16")
    header = save(tmp_path / "b.wav", clip[:declared_frames], subtype="PCM_16").read_bytes()[:44]
    (tmp_path / "b.wav").write_bytes(header + whole.read_bytes()[44:])
    assert np.array_equal(decoded(tmp_path / "b.wav"), decoded(whole))


def test_an_ogg_file_with_a_hole_is_refused(tmp_path, mix):
    path = save(tmp_path / "a.ogg", mix, RATE, "VORBIS", "OGG")
    content = path.read_bytes()
    path.write_bytes(content[:30_000] + bytes(100) + content[30_100:])
    with pytest.raises(UserError, match="damaged"):
        decoded(path)


def test_samples_that_are_zeroed_are_counted(tmp_path, clip):
    audio = np.concatenate([clip, [np.nan, 20_000]])
    done = cli("separate", save(tmp_path / "a.wav", audio), "-o", tmp_path)
    assert (done.returncode, "2 samples" in done.stderr) == (0, True)


def test_bad_files_get_one_line_each_and_the_rest_finish(tmp_path, mix, clip):
    good = save(tmp_path / "good.wav", clip)
    flac = save(tmp_path / "whole.flac", mix, RATE, "PCM_16", "FLAC").read_bytes()
    playlist = f"ffconcat version 1.0\nfile '{good.name}'\n".encode()
    contents = {
        "a.wav": b"",
        "b.mp3": noise(9_999).tobytes(),
        "c.flac": flac[:99_999],
        "d": playlist,
    }
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    save(tmp_path / "slow.wav", clip, rate=100)
    bad = [*contents, "slow.wav", "missing.wav", "new\nline.wav"]
    done = cli("separate", *bad, good.name, "-o", "out", "--jobs", 1, cwd=tmp_path)
    assert done.returncode == 1
    assert [line.split(": ")[1] for line in done.stderr.splitlines()] == [
        ascii(n)[1:-1] for n in bad
    ]
    assert os.listdir(tmp_path / "out") == ["good"]
    assert level_db(stems(tmp_path / "out/good").sum(axis=0) - clip) < -120


@pytest.mark.skipif(sys.platform != "linux", reason="other systems forbid some of these names")
def test_any_name_stays_text_and_inside_the_output_folder(tmp_path, clip):
    names = ["[red] $\\x$ 日本語 %s", os.fsdecode(b"caf\xe9"), "a.b", "-x", "n" * 251]
    sources = [save(tmp_path / f"{name}.wav", clip[:999]) for name in [*names, ".."]]
    done = cli("separate", *sources, "-o", tmp_path / "out", "--plot")
    assert (done.returncode, done.stderr) == (0, "")
    assert sorted(os.listdir(tmp_path / "out")) == sorted([*names, "_...wav"])


def test_inputs_with_one_name_keep_their_own_stems_within_and_across_runs(tmp_path, clip):
    names = ["a/take.wav", "b/TAKE.wav", "take-2.wav", "c/take.wav"]
    sources = [save(tmp_path / name, clip / (n + 1)) for n, name in enumerate(names)]
    out = tmp_path / "out"
    assert cli("separate", *sources[:3], "-o", out, "--jobs", 2).returncode == 0
    assert cli("separate", sources[0], sources[3], "-o", out).returncode == 0
    folders = sorted(out.iterdir())
    assert len(folders) >= 4
    found = {round(level_db(stems(folder).sum(axis=0)), 2) for folder in folders}
    assert found == {round(level_db(read(source)), 2) for source in sources}
    assert level_db(stems(out / "take").sum(axis=0) - clip) < -120


def test_a_second_run_replaces_its_own_stems(tmp_path, clip):
    for audio, options in ((clip, ["--plot"]), (clip[:999], [])):
        cli("separate", save(tmp_path / "a.wav", audio), "-o", tmp_path / "out", *options)
    assert not list(tmp_path.rglob("*.png"))
    assert os.listdir(tmp_path / "out") == ["a"]
    assert stems(tmp_path / "out/a").shape == (4, 999)


def test_an_input_is_never_overwritten(tmp_path, clip):
    source = save(tmp_path / "voice.wav", clip)
    cli("separate", source, "-o", tmp_path / "out")
    stem = tmp_path / "out/voice/voice.wav"
    before = stem.read_bytes()
    assert cli("separate", save(source, -clip), stem, "-o", tmp_path / "out").returncode == 0
    assert stem.read_bytes() == before
    assert len(os.listdir(tmp_path / "out")) == 3


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_an_interrupted_run_leaves_no_stem_and_no_process(tmp_path, name):
    source, out = (
        save(tmp_path / "long.wav", noise(8_000 * 1200), 8_000, "PCM_U8"),
        tmp_path / "out",
    )
    command = [*COMMAND, "separate", source, "-o", out]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        wait_for(lambda: any(path.stat().st_size > 99_999 for path in out.rglob("*.partial")))
        workers = psutil.Process(process.pid).children()
        process.send_signal(getattr(signal, name))
        assert "Traceback" not in process.communicate(timeout=30)[1]
    assert process.returncode != 0
    wait_for(lambda: not any(w.is_running() and w.status() != "zombie" for w in workers), 10)
    assert not list(out.rglob("*.wav"))
    assert name == "SIGKILL" or not os.listdir(out)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a file size limit")
def test_a_full_disk_is_reported_and_leaves_nothing(tmp_path, mix):
    import resource

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, 1_000_000))

    done = cli("separate", save(tmp_path / "a.wav", mix), "-o", tmp_path / "out", preexec_fn=limit)
    assert done.returncode == 1
    assert "disk full" in done.stderr
    assert not os.listdir(tmp_path / "out")


def test_stems_that_outgrow_wav_become_rf64(tmp_path, mix, monkeypatch):
    monkeypatch.setattr(writing, "MAX_WAV_BYTES", 600_000)
    folder = split(save(tmp_path / "a.wav", mix))
    assert sorted(os.listdir(folder)) == sorted(f"{kind}.wav" for kind in KINDS)
    assert soundfile.info(folder / "voice.wav").format == "RF64"
    assert np.array_equal(read(folder / "voice.wav"), separate(mix)["voice"])


def test_memory_does_not_grow_with_the_length(tmp_path):
    peaks = []
    for seconds in (1, 25, 50):  # the first run compiles
        source = save(tmp_path / "a.wav", noise(8_000 * seconds), 8_000)
        tracemalloc.start()
        split(source)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.1 * peaks[1]


def test_demo_writes_stems_and_a_picture_in_the_streams_colours(tmp_path, mix):
    assert cli("demo", "-o", tmp_path).returncode == 0
    assert level_db(stems(tmp_path / "demo").sum(axis=0) - mix) < -120
    image = imread(tmp_path / "demo/gammatonegram.png")[40:400, 120:, :3].reshape(-1, 3)
    lit = image[image.max(axis=1) > 0.3]
    hues = lit / lit.max(axis=1, keepdims=True)
    for colour in ((230, 159, 0), (0, 158, 115), (204, 121, 167), (86, 180, 233)):
        assert (abs(hues - np.divide(colour, max(colour))).max(axis=1) < 0.15).mean() > 0.01


def test_the_picture_keeps_time_after_a_leading_silence(tmp_path):
    image = imread(
        split(save(tmp_path / "a.wav", np.pad(noise(RATE), (11 * RATE, 12 * RATE))), True)
        / "gammatonegram.png"
    )
    lit = np.flatnonzero(image[100:300, 150:-30, :3].max(axis=2).mean(axis=0) > 0.2) + 150
    assert 0.48 < lit.min() / image.shape[1] < lit.max() / image.shape[1] < 0.56


def test_onnxruntime_keeps_no_telemetry(tmp_path, clip):
    home = tmp_path / "home"
    home.mkdir()
    unset = ("ORT_DISABLE_TELEMETRY", "XDG_CACHE_HOME", "CI")
    env = {k: v for k, v in os.environ.items() if k not in unset} | {"HOME": str(home)}
    assert cli("separate", save(tmp_path / "a.wav", clip), "-o", tmp_path, env=env).returncode == 0
    assert not list(home.rglob("Microsoft"))


def test_bench_reports_cpu_share_and_worst_hop():
    printed = cli("bench", "voice", "--seconds", 1, "--set", "audio.sample_rate=44100").stdout
    assert "44100 Hz" in printed
    assert "% of one core" in printed
    assert "Worst hop" in printed
