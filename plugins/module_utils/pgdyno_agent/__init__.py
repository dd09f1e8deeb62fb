"""The code that runs on a lab host. It needs Python 3.9 and the standard library only.

Ansible ships it as ``ansible.module_utils.pgdyno_agent``, and the controller imports its readers as
``pgdyno_agent``, so every import within the package is relative.
"""
