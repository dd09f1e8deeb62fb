"""The code that runs on a lab host. It needs Python 3.9 and the standard library only.

Ansible ships it under a name of its own, and the controller imports its formats as ``pgdyno_agent``, so every import
within the package is relative.
"""
