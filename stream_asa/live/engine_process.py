"""The engine process: opens the devices, runs the audio, and reports to the control process."""

import gc
import sys
import time
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np

from stream_asa.child import Send, serve
from stream_asa.dsp.jit import has_filled_the_cache
from stream_asa.engine.mixer import RAMP_S
from stream_asa.errors import UserError
from stream_asa.live import devices
from stream_asa.live.howl import would_howl
from stream_asa.live.messages import Launch, Restart, Started, Status
from stream_asa.live.priority import real_time_for_new_threads
from stream_asa.live.processor import Processor
from stream_asa.live.transports import Buffered, Direct, Transport

_STATUS_EVERY_S = 0.05


def main(inbox: "SimpleQueue[Any]", send: Send) -> None:
    launch = inbox.get()
    if launch is None:
        return
    running = _start(launch)
    if running is None:
        devices.portaudio()._terminate()
        send(Restart())
        return
    processor, transport, started = running
    send(started)
    while True:
        if transport.fault:
            raise transport.fault
        send(_status(processor, transport))
        with suppress(Empty):
            gains = inbox.get(timeout=_STATUS_EVERY_S)
            if gains is None:
                break
            processor.mixer.gains = gains[: processor.outputs]
    processor.mixer.gains = np.zeros_like(processor.mixer.gains)
    time.sleep(2 * RAMP_S + transport.counters().ring_samples / processor.rate_hz)
    transport.stream.stop()
    transport.stream.close()
    devices.portaudio()._terminate()  # JACK waits for a client that leaves without saying so


def _start(launch: Launch) -> tuple[Processor, Transport, Started] | None:
    """None if a fresh process should do it."""
    preset, audio, known = launch.preset, launch.preset.audio, devices.list_devices()
    microphone, output = devices.choose_pair(known, audio.input, audio.output)
    inputs = devices.inputs_to_open(microphone, audio.input_channel)
    outputs = devices.outputs_to_open(output, preset)
    howl_risk = audio.start_muted is None and would_howl(microphone, output, known)
    muted = howl_risk or bool(audio.start_muted)
    gains = preset.gains() * np.float32(not muted)

    rate_hz = audio.sample_rate or _shared_rate_hz(microphone, output)
    processor = Processor.warmed(preset, rate_hz, inputs, gains[:outputs])
    if launch.may_restart and has_filled_the_cache():
        return None
    options = {
        "device": (microphone.index, output.index),
        "channels": (inputs, outputs),
        "samplerate": rate_hz,
        "dtype": "float32",
        "blocksize": 0,  # any other value makes PortAudio add a block of delay
        "latency": audio.device_latency_ms / 1000 if audio.device_latency_ms else "low",
        "dither_off": True,  # unused outputs stay exactly zero
    }
    try:
        transport = (
            Buffered(processor, options, audio.ring_samples(rate_hz))
            if audio.buffer_ms
            else Direct(processor, options)
        )
        gc.collect()
        gc.freeze()  # later collections then take a fraction of a millisecond
        sys.setswitchinterval(0.0002)
        with real_time_for_new_threads() as real_time:
            transport.start()
    except devices.portaudio().PortAudioError as error:
        other_rates_hz = {microphone.rate_hz, output.rate_hz} - {rate_hz}
        raise UserError(
            f'cannot open "{microphone.name}" and "{output.name}" at {rate_hz} Hz: '
            f"{error.args[0].rpartition(': ')[2]}. "
            + "".join(f"Try --set audio.sample_rate={hz}. " for hz in other_rates_hz)
            + "Close other programs that hold them."
        ) from None
    started = Started(
        input_name=microphone.name,
        output_name=output.name,
        rate_hz=rate_hz,
        muted=muted,
        howl_risk=howl_risk,
        folded_to_mono=outputs < len(gains),
        real_time=real_time and bool(audio.buffer_ms),
        device_delay_s=transport.stream.latency,
    )
    return processor, transport, started


def _shared_rate_hz(microphone: devices.Device, output: devices.Device) -> int:
    """The microphone's own rate, unless the output cannot play it."""
    sounddevice = devices.portaudio()
    if microphone.rate_hz != output.rate_hz:
        try:
            sounddevice.check_output_settings(output.index, 1, samplerate=microphone.rate_hz)
        except sounddevice.PortAudioError:
            return output.rate_hz
    return microphone.rate_hz


def _status(processor: Processor, transport: Transport) -> Status:
    readings = processor.take_readings()
    frames, dropouts, ring_samples = transport.counters()
    return Status(
        frames=frames,
        stream_peaks=tuple(readings.stream_peaks.tolist()),
        input_peaks=tuple(readings.input_peaks.tolist()),
        load=readings.busy_s * processor.rate_hz / max(readings.frames, 1),
        dropouts=dropouts,
        ring_samples=ring_samples,
        occupants=processor.occupants,
    )


if __name__ == "__main__":
    serve(main)
