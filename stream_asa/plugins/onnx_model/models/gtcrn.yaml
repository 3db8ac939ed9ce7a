version: 1
about: GTCRN, by Xiaobin Rong and others (MIT). github.com/Xiaobin-Rong/gtcrn, in stream/onnx_models
rate_hz: 16000
window: 512
hop: 256
analysis_window: sqrt_hann
streams: [voice]
stages:
  - file: gtcrn_simple.onnx
    sha256: b4718df6228e7bdf1a8a435cf98f838636eb2fd331acabf86ba87c5192ebcb87
    input: {name: mix, signal: spectrum, axes: [1, bins, 1, parts]}
    output: {name: enh, signal: spectrum, axes: [1, bins, 1, parts]}
    states:
      - {input: "*_cache", output: "*_cache_out"}
