---
argument_specs:
  main:
    short_description: Installs missing system packages, or names them
    options:
      pgdyno_packages_needs:
        description: Kinds of work to get ready for, such as build.
        type: list
        elements: str
      pgdyno_packages_extra:
        description: More programs or paths to look for, each with the package that provides it.
        type: dict
      pgdyno_packages_required:
        description: Whether to fail when packages are missing and cannot be installed.
        type: bool
