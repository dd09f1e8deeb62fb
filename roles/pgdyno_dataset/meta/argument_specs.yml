---
argument_specs:
  main:
    short_description: Loads the clusters that trials are copied from
    options:
      pgdyno_dataset_experiment:
        description: The experiment's uid, from a plan.
        type: str
        required: true
      pgdyno_dataset_list:
        description: The datasets of a plan.
        type: list
        elements: dict
        required: true
