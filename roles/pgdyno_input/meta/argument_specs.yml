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
        description: For a matrix with database.from, a file on the controller that holds the address. No plan has it.
        type: str
      pgdyno_input_controller_cache:
        description: The controller's folder for dumps that it takes, and for fingerprints.
        type: str
