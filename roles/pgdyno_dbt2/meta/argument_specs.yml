---
argument_specs:
  main:
    short_description: Installs DBT-2's released AppImage, or uses the kit on the PATH, after pgdyno_host
    options:
      pgdyno_dbt2_experiment:
        description: The experiment's uid. By default that of the plan in hand.
        type: str
      pgdyno_dbt2_appimage:
        description: The AppImage's URL, or a file on the controller. Without it, `dbt2` must be on the PATH.
        type: str
      pgdyno_dbt2_sha256:
        description: The AppImage's checksum. A URL needs one.
        type: str
      pgdyno_dbt2_sql_dir:
        description: The directory on the host with the kit's stored functions, if they are not in a usual place.
        type: str
