version: 1
about: UL-UNAS, by Xiaobin Rong and others (MIT). github.com/Xiaobin-Rong/ul-unas, in ulunas_onnx
rate_hz: 16000
window: 512
hop: 256
analysis_window: hann
streams: [voice]
stages:
  - file: ulunas_stream_simple.onnx
    sha256: f2e804d54d6a88f4f82f44d86c9f1cf646db2509bfca935cfbfc5fcd8cbfac3b
    input: {name: mix, signal: spectrum, axes: [1, bins, 1, parts]}
    output: {name: enh, signal: spectrum, axes: [1, bins, 1, parts]}
    states:
      - {input: "*_cache", output: "*_cache_out"}
