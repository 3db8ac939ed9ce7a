"""MIDI: from messages to changes of the live state, and back."""
