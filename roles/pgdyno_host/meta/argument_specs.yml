---
argument_specs:
  main:
    short_description: Makes the lab's user and folders, and reports facts about the host
    options: {}
