"""Settings for a server that was never benchmarked, each with what it rests on."""
