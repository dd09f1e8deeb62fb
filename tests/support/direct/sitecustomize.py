"""With this folder on PYTHONPATH, pgdyno's commands and workers hand their playbooks to direct_host.py."""

import sys

if any(word.endswith(("bin/pgdyno", "pgdyno.execution.background")) for word in sys.orig_argv[:4]):
    import direct_host

    from pgdyno.execution import playbook

    playbook._command = direct_host.instead_of(playbook._command)
