version: 1
description: Voice, tonal sound, transients and ambience on outputs 1 to 4.
chain:
  - plugin: detector
routes:
  voice: {to: 1}
  tonal: {to: 2}      # alarms, whistles, instruments
  transient: {to: 3}  # knocks, claps, keys
  ambience: {to: 4}   # everything else
