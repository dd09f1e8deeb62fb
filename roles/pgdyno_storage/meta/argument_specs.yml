---
argument_specs:
  main:
    short_description: Refuses storage that the host cannot or must not provide, and changes nothing
    options:
      pgdyno_storage_experiment:
        description: The experiment's uid, from a plan.
        type: str
        required: true
      pgdyno_storage_demands:
        description: The demands of a plan.
        type: list
        elements: dict
        required: true
