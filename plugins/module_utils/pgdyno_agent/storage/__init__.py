"""The volumes that a trial runs on, real and emulated."""
