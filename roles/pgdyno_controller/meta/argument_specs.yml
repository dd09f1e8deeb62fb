---
argument_specs:
  main:
    short_description: Installs the dashboard as a systemd service, under a user of its own
    options:
      pgdyno_controller_package:
        description: What pip installs, such as the path of a wheel on that host, or a git URL.
        type: str
        required: true
      pgdyno_controller_user:
        description: The service's user. The lab's SSH keys belong in its home.
        type: str
      pgdyno_controller_prefix:
        description: The virtual environment.
        type: str
      pgdyno_controller_home:
        description: That user's home. The results are in its directory C(results).
        type: str
      pgdyno_controller_python:
        description: Python 3.11 or later.
        type: str
      pgdyno_controller_port:
        description: The dashboard's.
        type: int
      pgdyno_controller_options:
        description: Further words for C(pgdyno serve), such as C(--inventory) and C(--allow-host).
        type: list
        elements: str
      pgdyno_controller_notify:
        description: Apprise URLs. Without any, nothing is sent.
        type: list
        elements: str
