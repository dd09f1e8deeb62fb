"""Takes advice to a server: the exports, and applying one."""
