"""Changes a server that is not the lab's."""
