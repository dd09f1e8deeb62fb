---
argument_specs:
  main:
    short_description: Brings a plan's dumps, base backups and statement logs to the host, after pgdyno_host
    options:
      pgdyno_input_experiment:
        description: The experiment's uid, from a plan.
        type: str
        required: true
      pgdyno_input_list:
        description: The inputs of a plan.
        type: list
        elements: dict
        required: true
      pgdyno_input_dsn_file:
        description: A file on the controller with the connection string of database.from. No plan has it.
        type: str
      pgdyno_input_controller_cache:
        description: The controller's directory for dumps that it takes, and for fingerprints.
        type: str
