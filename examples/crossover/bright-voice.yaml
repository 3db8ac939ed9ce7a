description: The stems, with the voice split again into low and high.
chain:
  - plugin: detector
  - plugin: crossover
    split: voice
    at_hz: 1200
