version: 1
description: Up to five sources, each kept on its own output, and the rest on output 6.
chain:
  - plugin: detector
    proposals: true
  - plugin: oscillators
  - plugin: tracker
routes:
  source1: {to: 1}
  source2: {to: 2}
  source3: {to: 3}
  source4: {to: 4}
  source5: {to: 5}
  residual: {to: 6}  # what no source has claimed
