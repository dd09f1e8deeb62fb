"""Turns a matrix file into a plan: the specs that go down to the hosts."""
