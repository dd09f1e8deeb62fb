---
argument_specs:
  main:
    short_description: Refuses a plan's storage if the host must not provide it, and sets up volumes that are to stay
    options:
      pgdyno_storage_experiment:
        description: The experiment's uid, from a plan.
        type: str
      pgdyno_storage_demands:
        description: The demands of a plan.
        type: list
        elements: dict
      pgdyno_storage_volumes:
        description: The volumes to set up and keep. The module pgdyno_volume describes their options.
        type: list
        elements: dict
        options:
          device: {description: The name of a scratch device., type: str, required: true}
          path: {description: Where to mount it., type: str, required: true}
          filesystem: {description: The filesystem to make., type: str, choices: [ext3, ext4, xfs, btrfs]}
          mount_options: {description: Options to mount it with., type: list, elements: str}
          write_cache: {description: The state of the drive's cache., type: str, choices: ["on", "off", unchanged]}
          fstab: {description: The file that mounts it after a reboot., type: path}
          udev_folder: {description: The directory for the rule that sets the cache after a reboot., type: path}
