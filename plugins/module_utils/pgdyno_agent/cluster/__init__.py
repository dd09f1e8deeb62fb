"""The lab's own server: starting it, talking to it, and reading its settings and counters."""
