"""Runs experiments and probes: the queue, its workers, their playbooks, and their progress."""
