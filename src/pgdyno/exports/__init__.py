"""Writes advice in the forms that servers are configured in."""
