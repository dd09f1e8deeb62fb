"""What a user can do, for the CLI and the web app alike."""
