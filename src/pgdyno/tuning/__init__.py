"""The search for better settings. It knows nothing of hosts or the store."""
