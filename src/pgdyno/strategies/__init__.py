"""What an experiment of each kind runs: its first trials, and the next ones from those so far."""
