"""The load generators, one file for each."""
