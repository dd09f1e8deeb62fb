"""Turns trials into verdicts: the statistics, and the gates and risks that a winner has to pass."""
