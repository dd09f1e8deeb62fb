---
argument_specs:
  main:
    short_description: Installs an export on a running server, and rolls back if it does not start
    options:
      pgdyno_apply_settings:
        description: PostgreSQL's settings, from `pgdyno export --format ansible`.
        type: dict
        required: true
      pgdyno_apply_sysctls:
        description: The kernel's write-back settings, from the same export.
        type: dict
      pgdyno_apply_sysctl_file:
        description: Where those are kept for the next boot.
        type: path
      pgdyno_apply_evidence:
        description: Comments for the head of the installed file.
        type: list
        elements: str
      pgdyno_apply_user:
        description: The system user who owns the server. Used when the play runs as root.
        type: str
      pgdyno_apply_psql:
        description: The psql program.
        type: str
      pgdyno_apply_connection:
        description: A connection string that admits that user as a superuser, without a password.
        type: str
      pgdyno_apply_restart:
        description: Whether to restart the server if a setting needs that.
        type: bool
      pgdyno_apply_restart_command:
        description: The words of a command that restarts it. By default its systemd unit, or else pg_ctl.
        type: list
        elements: str
      pgdyno_apply_timeout:
        description: The seconds that a restart may take.
        type: int
