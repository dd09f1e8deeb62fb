---
argument_specs:
  main:
    short_description: Makes the lab's user and directories, and reports facts about the host. It comes before the
      other roles
    options:
      pgdyno_state_dir:
        description: The directory for clusters and undo records. It must be empty or absent at first.
        type: str
      pgdyno_cache_dir:
        description: The directory for sources and built engines.
        type: str
      pgdyno_user:
        description: The system user that runs PostgreSQL when Ansible is root.
        type: str
      pgdyno_scratch_devices:
        description: The only devices that the lab may format, by the names that matrices use.
        type: dict
      pgdyno_power_cut_command:
        description: A shell command on the controller that cuts the host's power, and turns it back on.
        type: str
      pgdyno_standby:
        description: The host of the inventory on which a trial's standby runs.
        type: str
      pgdyno_driver:
        description: The host of the inventory that generates this host's load.
        type: str
      pgdyno_address:
        description: The address that the server listens on, or that a driver comes from.
        type: str
      pgdyno_port:
        description: The port on which the server takes its driver's connections.
        type: int
      pgdyno_host_kind:
        description: Hosts with the same word here are pooled, whatever their hardware.
        type: str
