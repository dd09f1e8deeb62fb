"""Starts playbooks and workers."""
