"""What is up during a trial."""
