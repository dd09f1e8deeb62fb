"""What both a host and the controller read and write. The controller imports no other part of the agent."""
