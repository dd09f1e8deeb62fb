"""Watches a live server without changing it, and says what stands out."""
