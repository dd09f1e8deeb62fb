"""Gathers what explains a trial's result."""
