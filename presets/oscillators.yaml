version: 1
description: Two groups found by the oscillator network, with no trained model, and the rest.
chain:
  - plugin: oscillators
routes:
  group1: {to: 1}
  group2: {to: 2}
  residual: {to: 3}  # what fires with neither
