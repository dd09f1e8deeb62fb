---
argument_specs:
  main:
    short_description: Gives a host the settings that pgdyno configure works out for it
    description: It reaches a running server as the role pgdyno_apply does, and takes that role's variables.
    options:
      pgdyno_configure_machine:
        description: What overrides the findings on the host, such as `connections`, `memory`, `workload` or `like`.
        type: dict
      pgdyno_configure_command:
        description: The pgdyno command on the controller, whose home has the lab's results.
        type: str
      pgdyno_configure_url:
        description: A dashboard to ask in place of the command, such as https://lab.example.org.
        type: str
      pgdyno_configure_token:
        description: That dashboard's token.
        type: str
      pgdyno_configure_dest:
        description: For a server that has not started yet, a file to write the settings to and do no more.
        type: str
      pgdyno_configure_restart:
        description: Whether to restart a running server if a setting needs that.
        type: bool
