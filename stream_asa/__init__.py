"""Split one live microphone into the sounds in it."""
