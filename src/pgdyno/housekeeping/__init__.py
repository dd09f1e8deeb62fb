"""Renames, annotates, deletes and prunes experiments."""
