# A Korg nanoKONTROL2 with its factory settings: eight strips, each with a fader, a knob and the
# buttons S, M and R. For another controller, `stream-asa learn TARGET` tells you its numbers.
description: The four stems in stereo, mixed from a nanoKONTROL2.
extends: stems
routes:
  voice: {to: [1, 2]}
  tonal: {to: [1, 2]}
  transient: {to: [1, 2]}
  ambience: {to: [1, 2]}
midi:
  port: nanoKONTROL2
  feedback: true  # lights the buttons, once Korg's editor has set the LED mode to External
  controls:
    # Faders 1 to 4. A fader does nothing until it reaches the gain that is playing.
    - {cc: 0, target: routes.voice.gain_db}
    - {cc: 1, target: routes.tonal.gain_db}
    - {cc: 2, target: routes.transient.gain_db}
    - {cc: 3, target: routes.ambience.gain_db}
    # Fader 5 moves all but the voice together.
    - cc: 4
      target: [routes.tonal.gain_db, routes.transient.gain_db, routes.ambience.gain_db]
      takeover: jump
    # Faders 7 and 8: the floor, and the dry mix.
    - {cc: 6, target: mixer.floor_db, range: [-120, 0]}
    - {cc: 7, target: mixer.dry}
    # S: solo while held.
    - {cc: 32, target: routes.voice.solo, mode: momentary}
    - {cc: 33, target: routes.tonal.solo, mode: momentary}
    - {cc: 34, target: routes.transient.solo, mode: momentary}
    - {cc: 35, target: routes.ambience.solo, mode: momentary}
    # M: each press mutes or unmutes. That of strip 8 does it for everything.
    - {cc: 48, target: routes.voice.mute, mode: toggle}
    - {cc: 49, target: routes.tonal.mute, mode: toggle}
    - {cc: 50, target: routes.transient.mute, mode: toggle}
    - {cc: 51, target: routes.ambience.mute, mode: toggle}
    - {cc: 55, target: mixer.mute, mode: toggle}
    # R of strip 1: takes the voice off output 2, or puts it back.
    - {cc: 64, target: routes.voice.to.2, mode: toggle}
    # Transport: CYCLE is bypass, the record button records, and SET saves the live settings.
    - {cc: 46, target: mixer.bypass, mode: toggle}
    - {cc: 45, target: record, mode: toggle}
    - {cc: 60, target: save, mode: momentary}
