class ModuleDocFragment:
    DOCUMENTATION = """
options:
  lab:
    description:
      - Where the lab keeps its things on this host, and what it may use there.
      - Its keys are C(state_dir), C(cache_dir), C(user), C(scratch_devices), C(can_cut_power) and C(host_kind).
        The roles fill them in from the inventory's variables.
    type: dict
    default: {}
"""
    EXPERIMENT = """
options:
  experiment:
    description: The experiment's uid, from a plan, or any word that names one piece of work.
    type: str
    required: true
"""
