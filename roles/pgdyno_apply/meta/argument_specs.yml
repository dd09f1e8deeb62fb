---
argument_specs:
  main:
    short_description: Changes a running server's settings, or takes a change back, and rolls back if that fails
    options:
      pgdyno_apply_action:
        description: Whether to add the settings to the earlier ones, take the last change back, or only report.
        type: str
        choices: [apply, undo, report]
      pgdyno_apply_settings:
        description: PostgreSQL's settings, from `pgdyno export --format ansible`. Applying needs them.
        type: dict
      pgdyno_apply_measured_on:
        description: The server that was measured, from the same export. Any difference gets a warning.
        type: dict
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
      pgdyno_apply_author:
        description: Who asks, for the server's record. By default the controller's user.
        type: str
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
        description: Whether to restart the server if a setting needs that. By default it never does.
        type: bool
      pgdyno_apply_restart_command:
        description: The words of a command that restarts it. By default its systemd unit, pg_ctlcluster or pg_ctl.
        type: list
        elements: str
      pgdyno_apply_timeout:
        description: The seconds that a restart may take.
        type: int
      pgdyno_apply_state_dir:
        description: Where what a rollback needs is kept while a change is under way.
        type: str
      pgdyno_apply_change:
        description: The id of the change to undo. By default the last.
        type: str
      pgdyno_apply_turn:
        description: For playbooks/apply.yml, which first takes a `survey`, and has some standbys go `after` the primary.
        type: str
      pgdyno_apply_standbys:
        description: How many standbys outside the run already have the limits that a primary is to get.
        type: int
      pgdyno_apply_plan:
        description: The plan that a check gave. If it no longer holds, nothing is changed.
        type: str
      pgdyno_apply_request:
        description: A name for this undo. With the same name again, it takes back no further change.
        type: str
      pgdyno_apply_peers:
        description: For playbooks/apply.yml, which tells each primary what its survey found of the other servers.
        type: list
        elements: dict
      pgdyno_apply_surveyed:
        description: For playbooks/apply.yml, which holds each server to the plan of its survey.
        type: str
