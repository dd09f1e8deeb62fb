"""Plays a server's statement log: `script` reads it once, and `load` runs the `player` on it in each trial."""
