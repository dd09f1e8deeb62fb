"""The documents that the CLI, the API and the pages share."""
