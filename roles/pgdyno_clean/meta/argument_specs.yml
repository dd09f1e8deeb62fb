---
argument_specs:
  main:
    short_description: Undoes what dead jobs left, stops experiments and removes their data
    options:
      pgdyno_clean_experiments:
        description: The uids of the experiments to stop and remove.
        type: list
        elements: str
      pgdyno_clean_everything:
        description: Whether to stop and remove every experiment on the host, other people's too.
        type: bool
      pgdyno_clean_keep_data:
        description: Whether to leave the experiments' data and finished bundles, for a resume.
        type: bool
