"""Reads text as people type, save and paste it: YAML, values with units, and tables."""
