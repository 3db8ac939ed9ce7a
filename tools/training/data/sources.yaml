# What the training corpus is made of. table.py describes each key.

resort:
  'noise/(lincity_substation4|esc_fire_crackling_3_104632_a)': null  # the tagger hears speech in them
  'noise/(babble_|snsd_babble|lincity_market(full|med|low)|lincity_sportscroud)': chatter
  'tonal/music_': music
  'tonal/lomiri_(bliss|call_me|celestial|entropy|latin|sam_s|soul|supreme|time_not|ubports|ubuntu|wooden)': music

# These sets of recordings are by language, not by person.
mixed: '^(gcompris_(ca|en|fr|gd|pt|ro|sl)$|fillets_cs_hs)'

vocoded:
  - {style: song, speakers: 130, speaker_s: 25}
  - {style: whisper, speakers: 50, speaker_s: 11}
  - {style: shout, speakers: 30, speaker_s: 6}
  - {style: scream, speakers: 40, speaker_s: 5}
  - {style: laugh, speakers: 50, speaker_s: 5}

composed:
  - {kind: music, pieces: 65, soundfont: fluid-soundfont-gm/usr/share/sounds/sf2/FluidR3_GM.sf2}
  - {kind: music, pieces: 35, soundfont: &musescore musescore-general-soundfont-small/usr/share/sounds/sf3/MuseScore_General_Lite.sf3}
  - {kind: tonal, pieces: 40, soundfont: *musescore}

sources:
  makam:
    origin: github.com/MTG/turkish-makam-acapella-sections-dataset
    credit: Music Technology Group, Universitat Pompeu Fabra
    licence: CC-BY-4.0
    parts:
      - {kind: singing, match: '^(goekhan|guelcin|idil|safiye)/', label: 'makam_\1'}

  legato-vocal:
    origin: github.com/sfzinstruments/legato_vocal_tutorial
    credit: Karoryfer Samples
    licence: CC0-1.0
    parts:
      # The held A3 is a test case.
      - {kind: singing, match: 'vowel_(sustain|transition)/', skip: 'vowel_a_a3', label: karoryfer, label_s: 240}

  vocobox:
    origin: github.com/vocobox/human-voice-dataset
    credit: Vocobox
    licence: MIT
    parts:
      - {kind: singing, match: 'voices/(martin)/.*/mono/', label: 'vocobox_\1'}

  merry-orks:
    origin: github.com/sfzinstruments/karoryfer.272-merry-orks
    credit: Karoryfer Samples
    licence: CC0-1.0
    parts:
      - {kind: vocal, match: 'samples/(misc|predrop|vowels)/', label: growls, label_s: 90}

  tonejs:
    origin: github.com/Tonejs/audio
    credit: Berklee College of Music, for One Laptop per Child
    licence: CC-BY-3.0
    parts:
      - {kind: singing, match: 'berklee/((fe)?male)voice_', label: 'berklee_\1'}
      - {kind: singing, match: 'berklee/((fe)?malevoices_|vocal_hum|(up_)?down_vocals)', label: 'mixed:berklee'}
      - {kind: vocal, match: 'berklee/(laughter|man_yelling|rebel_yell|scream_?\d)', label: 'mixed:\1'}
      - {kind: chatter, match: 'berklee/(crowd|children_and_fountain|grocery_store|underground.ambience|walking_in_train)'}
      - kind: noise
        match: 'berklee/(airblower|aircompressor|ambiance|ambient_(machine|rain)|background_noise|boat_engine|boston_subway|car_engine|clothesdryer|coffee_machine|construction|copier|driving|dryer|electric_noise|engine_noise|fan(?=_?\d|_long|_noise|_rattle)|fire_long|flush|garbage_truck|hair-dryer|loudmotor|motor|outdoors|outside_boston|radiator_long|rain(?!stick)|running_water|shaver(?=_?\d)|shopping_cart|shower|shredder|small_car|sprinkler|storm_water|street_noise|subwaytrain|train|underground_train|vacuum|water_(in_sink|sizzle|tap)|waterpump)'
        clip_s: 30
        label_s: 45
      - kind: tonal
        match: 'berklee/(alarm|analogsynth|bamboo(?=_)|bike_bell|bottle_(blow|tone)|bowedglass|bowl_bell|buzzer|car_horn|casiohorn|chimes|coocoo_flute|doorbell|flute|glass_(harmonica|tone)|guitar(?=_chord|_\w+string)|kalimba|khaen|modern_phone|music_box|old_phone|piano(?=_[a-g])|police_siren|recorder|sitar|slide_whistle|syn_brass|synth_siren|templebell|theremin(?=_(low|octave|reverb|wow))|toy_whistle|tuning_fork|whistling_tube|wind_chimes|wineglasstone)'
        clip_s: 10
        label_s: 25
      - kind: events
        match: 'berklee/(bag|ball_|bang|beer|blinds|board|bottlecap|bowl(?=_?\d)|bubblewrap|bulbpop|camera|can_|car_door|card|ceramic|chain|chair|chopping|clang|clap|click|clonk|coin|cookie|crinkle|cup_|cutting|door|dragging|dropping|duct_tape|eating|fabric|finger|footsteps|garbage_?can|glass_?(break|cup|hit|rattle)|heels|hit|key|knife|lid|locker|marble|metal_?(hit|drop|lid|pot|strike)|mic_stand|misc_click|moving|old_door|packing|pan_|paper|pencil|pennies|pillrattle|ping_pong|plastic|reverb_clap|rip|scissor|scrabble|scrap|slam|sodacan|stapler|stomp|stool|tap|thu[dm]|tin_?can|toaster|trash|turning_pages|velcro|walking|water_?(glass|splash|bottle)|wine_(bottle|cork)|wood)'
        clip_s: 6
        label_s: 20
        screen: true

  moodist:
    origin: github.com/remvze/moodist
    credit: The Moodist project, from Pixabay and Freesound
    licence: Pixabay Content License or CC0-1.0
    parts:
      - {kind: chatter, match: '/(restaurant|cafe|crowded-bar|crowd|supermarket|subway-station|busy-street|airport)\.'}
      - {kind: events, match: '/(keyboard|typewriter|paper|slide-projector|fireworks|walk-on-gravel)\.', clip_s: 30}
      - {kind: tonal, match: '/(ambulance-siren|singing-bowl|morse-code|wind-chimes)\.', clip_s: 20}
      - {kind: noise, match: '/(office|library|laboratory|construction-site|laundry-room|highway|traffic|road|inside-a-train|train|airplane|dryer|ceiling-fan|washing-machine)\.', clip_s: 90}
      - {kind: noise, match: '/(rain-on-[\w-]+|boiling-water|windshield-wipers|vinyl-effect|wind-in-trees|submarine|jungle)\.', clip_s: 25}

  picovoice:
    origin: github.com/Picovoice/speech-to-intent-benchmark
    credit: Picovoice
    licence: Apache-2.0
    parts:
      - {kind: speech, match: 'speech/clean/(.)', label: 'mixed:picovoice_\1', rate_hz: 16000, floor_db: 36, label_s: 160}
      - {kind: noise, match: 'noise/(kitchen)', rate_hz: 16000}

  speechocean762:
    origin: github.com/jimbozhang/speechocean762
    credit: Junbo Zhang and others
    licence: CC-BY-4.0
    parts:
      - {kind: speech, match: 'WAVE/SPEAKER(\d+)/', label: 'ocean_\1', rate_hz: 16000, floor_db: 25, label_s: 26}

  librispeech-dev-clean:
    origin: github.com/felixbastian/Speaker_partition_module
    credit: LibriSpeech, by Vassil Panayotov and others; LibriVox readers
    licence: CC-BY-4.0
    parts:
      - {kind: speech, match: 'dev-clean/(\d+)/', label: 'libri_\1', rate_hz: 16000, floor_db: 28, label_s: 110}

  emodb:
    origin: github.com/sylaschacko/voice-emotion-analysis
    credit: Berlin Database of Emotional Speech, by Felix Burkhardt and others, TU Berlin
    licence: CC0-1.0
    parts:
      - {kind: speech, match: '^wav/(\d\d)', label: 'emodb_\1', rate_hz: 16000, label_s: 100}

  flemishguy:
    origin: github.com/rhasspy/dataset-voice-flemishguy
    credit: The Rhasspy project
    licence: CC0-1.0
    parts:
      - {kind: speech, match: '^wavs/nl_rhasspy_1', label: flemishguy, floor_db: 32, label_s: 400}

  tuxpaint-stamps-default:
    origin: Debian
    credit: Tux Paint contributors
    licence: GPL-2.0-only
    parts:
      - {kind: speech, match: '_desc_(fr|ru|ro|es|da|nl)\.', label: 'tuxpaint_\1', floor_db: 36, label_s: 150}

  0ad-data:
    origin: Debian
    credit: Wildfire Games
    licence: CC-BY-SA-3.0
    parts:
      - {kind: vocal, match: 'human/death/((fe)?male)?', label: 'mixed:0ad_\1_cries'}
      - {kind: speech, match: 'voice/(\w+)/civ/', label: 'mixed:0ad_\1'}
      - {kind: chatter, match: 'amb_(trade)'}

  wesnoth-1.16-data:
    origin: Debian
    credit: Battle for Wesnoth contributors
    licence: GPL-2.0-or-later
    parts:
      - {kind: vocal, match: '/(human-female|human-old|human|dwarf|elf|mermaid|witches)-(die|hit|laugh)', label: 'wesnoth_\1'}

  openarena-081-players:
    origin: Debian
    credit: OpenArena contributors
    licence: GPL-2.0-or-later
    parts:
      - {kind: vocal, match: 'player/(tony|sorceress|sergei|major|kyonshi|beret|ayumi|assassin|angelyss|arachna)/', label: 'openarena_\1'}

  nexuiz-data:
    origin: Debian
    credit: Nexuiz contributors
    licence: GPL-2.0-or-later
    parts:
      - {kind: vocal, match: 'player/(fricka|insurrectionist|marine|pyria-skadi|soldier|specop)/player/', label: 'nexuiz_\1'}
      - {kind: noise, match: 'sound/(?:ambient|desertfactory)/(air|fan|generator|lights|machine|pipewater|steam_loop|transformer)', clip_s: 15, label_s: 20}

  redeclipse-data:
    origin: Debian
    credit: Red Eclipse contributors
    licence: CC-BY-SA-3.0
    parts:
      - {kind: vocal, match: 'sounds/(player/(death|pain)|voice/(argh|haha|gogogo|no\d?\.))', label: 'mixed:redeclipse'}
      - {kind: music, match: 'sounds/music/([^/]+)\.', clip_s: 16, screen: true}

  megaglest-data:
    origin: Debian
    credit: MegaGlest contributors
    licence: CC-BY-SA-3.0
    parts:
      - {kind: vocal, match: '/(archer|archmage|axe_thrower|guard|summoner|swordman|technician|worker)_die', label: 'mixed:megaglest_\1', label_s: 20}

  teeworlds-data:
    origin: Debian
    credit: Teeworlds contributors
    licence: CC-BY-SA-3.0
    parts:
      - {kind: vocal, match: 'vo_teefault_', label: teeworlds}

  philharmonia:
    origin: github.com/skratchdot/philharmonia-samples
    credit: Philharmonia Orchestra
    licence: CC-BY-SA-3.0
    parts:
      - {kind: events, match: 'percussion/(bass drum|cabasa|castanets|clash|djembe|guiro|ratchet|snare|tambourine|tom-toms|whip|woodblock)', clip_s: 5, label_s: 12}
      - {kind: tonal, match: 'audio/([^/]+)/[^/]*_phrase_', skip: 'col-legno|snap', clip_s: 8, label_s: 200}
      - {kind: tonal, match: 'audio/([^/]+)/[^/]*_(1|15|long|very-long)_', skip: 'col-legno|snap', clip_s: 6, label_s: 110}

  philharmonia-more:
    origin: github.com/alpsark/PYTHON-NN-with-Philharmonia-Orchestra-datasets
    credit: Philharmonia Orchestra
    licence: CC-BY-SA-3.0
    parts:
      - {kind: tonal, match: '^(violin|viola|trumpet)/.*_(1|15|long|very-long|phrase)_', skip: 'col-legno|snap', clip_s: 8, label_s: 200}

  upright-piano:
    origin: github.com/freepats/upright-piano-KW
    credit: FreePats
    licence: CC0-1.0
    parts:
      - {kind: tonal, match: '^samples/', label: piano, clip_s: 2, label_s: 100}

  solo-sax:
    origin: github.com/sfzinstruments/MTG.SoloSax
    credit: Music Technology Group, Universitat Pompeu Fabra
    licence: CC-BY-4.0
    parts:
      - {kind: tonal, match: 'Samples/(sop|alt|ten|bar)_[fp]_', label: 'saxophone_\1', clip_s: 4, label_s: 70}

  erhu:
    origin: github.com/sfzinstruments/aliexpress-erhu
    credit: The sfzinstruments project
    licence: CC0-1.0
    parts:
      - {kind: tonal, match: 'Samples/sus/', label: erhu, label_s: 120}

  emily-guitar:
    origin: github.com/sfzinstruments/karoryfer.emilyguitar
    credit: Karoryfer Samples
    licence: CC0-1.0
    parts:
      - {kind: tonal, match: 'notes/', label: electric_guitar, clip_s: 3, label_s: 120}

  body-percussion:
    origin: github.com/sfzinstruments/body_percussion
    credit: The sfzinstruments project
    licence: CC0-1.0
    parts:
      - {kind: events, match: 'Samples/body/', label: body_percussion, label_s: 100}

  keystrokes:
    origin: github.com/JBFH-Dev/Keystroke-Datasets
    credit: JBFH-Dev
    licence: MIT
    parts:
      - {kind: events, match: 'Zoom/', label: keystrokes, clip_s: 4, label_s: 60}

  supertuxkart-data:
    origin: Debian
    credit: SuperTuxKart contributors
    licence: CC-BY-SA, CC-BY or GPL
    parts:
      - {kind: music, match: '/music/([^/]+)\.', skip: '_fast|_f\.|boom_boom', clip_s: 18, screen: true}

  supertux-data:
    origin: Debian
    credit: SuperTux contributors
    licence: CC-BY-SA or GPL-2.0-or-later
    parts:
      - {kind: music, match: '/music/\w+/([^/]+)\.', clip_s: 16, screen: true}

  freedroidrpg-data:
    origin: Debian
    credit: FreedroidRPG contributors
    licence: GPL-2.0-or-later or CC-BY-SA-3.0
    parts:
      - {kind: music, match: '/music/([^/]+)\.', clip_s: 16, screen: true}

  extremetuxracer-data:
    origin: Debian
    credit: Extreme Tux Racer contributors
    licence: GPL-2.0-or-later
    parts:
      - {kind: music, match: '/music/([^/]+)\.', clip_s: 16, screen: true}

  warmux-data:
    origin: Debian
    credit: Warmux contributors
    licence: GPL-2.0-or-later
    parts:
      - {kind: music, match: '/music/\w+/([^/]+)\.', clip_s: 18, screen: true}

  openttd-openmsx:
    origin: Debian
    credit: OpenMSX contributors
    licence: GPL-2.0-only
    parts:
      - {kind: music, match: '([^/]+)\.mid'}

  simutrans-data:
    origin: Debian
    credit: Simutrans contributors
    licence: Artistic-1.0
    parts:
      # Those skipped have a malformed key signature.
      - {kind: music, match: '([^/]+)\.mid', skip: '/(05|30)-'}

  planetblupi-music-midi:
    origin: Debian
    credit: Daniel Roux and Epsitec
    licence: GPL-3.0-or-later
    parts:
      - {kind: music, match: '([^/]+)\.mid'}
