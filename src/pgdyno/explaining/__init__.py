"""Accounts for a difference between two configurations, in time per transaction."""
