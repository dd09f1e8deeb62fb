---
argument_specs:
  main:
    short_description: Builds or finds engines and checks settings against them, after pgdyno_host
    options:
      pgdyno_engine_experiment:
        description: The experiment's uid, from a plan.
        type: str
      pgdyno_engine_list:
        description: The engines of a plan. By default, the patched one.
        type: list
        elements: dict
      pgdyno_engine_controller_cache:
        description: Where the controller keeps the sources that it has packed.
        type: str
