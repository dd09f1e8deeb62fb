---
argument_specs:
  main:
    short_description: Runs one trial and collects its bundle, also when the trial fails
    options:
      pgdyno_trial_spec:
        description: One of a plan's trials.
        type: dict
        required: true
      pgdyno_trial_bundles:
        description: The directory on the controller that gets the bundle.
        type: str
        required: true
      pgdyno_trial_boot_timeout:
        description: Seconds that a host may take to come back from a power cut.
        type: int
      pgdyno_trial_partners:
        description: For a paired trial, the other trials of its block. By default they are taken from the plan.
        type: list
        elements: dict
