"""Chooses the devices and the transport that a launch asks for."""

from stream_asa.dsp.framing import USUAL_RATE_HZ
from stream_asa.errors import UserError
from stream_asa.live import devices
from stream_asa.live.devices import Device
from stream_asa.live.messages import Launch, Pairing
from stream_asa.live.processor import Processor
from stream_asa.live.transports import Bridged, Buffered, Direct, Looped, Transport
from stream_asa.presets.schema import AudioSettings

_LOOP = Device(-1, "the demo recording", "none", 1, 0), Device(-1, "the page", "none", 0, 8)


def choose(launch: Launch, afresh: bool) -> Pairing:
    if launch.recording:
        return Pairing(*_LOOP, USUAL_RATE_HZ)
    audio, lost, listed = launch.audio, launch.lost, devices.list_devices(afresh)
    if lost:
        microphone = devices.find_again(lost.microphone, "input", listed, lost.listed)
        output = devices.find_again(lost.output, "output", listed, lost.listed)
    else:
        microphone, output = devices.choose_pair(listed, audio.input, audio.output)
    return Pairing(microphone, output, audio.sample_rate or microphone.rate_hz, tuple(listed))


def corrects_drift(audio: AudioSettings, pairing: Pairing) -> bool:
    one, other = pairing.microphone, pairing.output
    if one.host_api != other.host_api:
        return True
    if one.is_on("ASIO"):  # it allows one stream only
        return False
    if audio.drift_correction is not None:
        return audio.drift_correction
    if one.is_plug and audio.buffer_ms:  # through a sound server, a duplex stream's thread spins
        return True
    return one.index != other.index and not one.is_on("JACK")  # JACK has one clock for all


def start(launch: Launch, pairing: Pairing, processor: Processor) -> Transport:
    if launch.recording:
        looped = Looped(processor, launch.recording)
        looped.start()
        return looped
    audio, microphone, output = launch.audio, pairing.microphone, pairing.output
    latency = audio.device_latency_ms / 1000 if audio.device_latency_ms else "low"
    ring_samples = audio.ring_samples(pairing.rate_hz)
    transport: Transport | None = None
    try:
        if corrects_drift(audio, pairing):
            transport = Bridged(processor, pairing, latency, ring_samples)
        elif ring_samples:
            transport = Buffered(processor, pairing, latency, ring_samples)
        else:
            transport = Direct(processor, pairing, latency)
        transport.start()
    except devices.portaudio().PortAudioError as error:
        if transport:
            transport.close()
        other_rates_hz = {microphone.rate_hz, output.rate_hz} - {pairing.rate_hz}
        raise UserError(
            f'cannot open "{microphone.name}" and "{output.name}" at {pairing.rate_hz} Hz: '
            f"{error.args[0].rpartition(': ')[2]}. "
            + "".join(f"Try --set audio.sample_rate={hz}. " for hz in other_rates_hz)
            + "Close other programs that hold them."
        ) from None
    return transport
