"""Fetches, builds and finds PostgreSQL."""
