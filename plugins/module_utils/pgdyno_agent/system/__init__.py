"""Commands, processes and sysctls."""
