"""Standalone reports: their parts, their charts, and the two ways of writing them."""
