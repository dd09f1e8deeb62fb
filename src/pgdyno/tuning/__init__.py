"""The search for better settings, and its confirmation."""
