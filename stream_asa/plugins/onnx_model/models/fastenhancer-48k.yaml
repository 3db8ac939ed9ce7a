version: 1
about: FastEnhancer at 48 kHz with a hop of 512, waveform form (MIT). The releases of github.com/aask1357/fastenhancer
rate_hz: 48000
window: 1024
hop: 512
streams: [voice]
stages:
  # No checksum: there is a file for each size of model.
  - file: fastenhancer_s.onnx
    input: {name: wav_in, signal: hop, axes: [1, samples]}
    output: {name: wav_out, signal: hop, axes: [1, samples]}
    states:
      - {input: cache_in_*, output: cache_out_*}
