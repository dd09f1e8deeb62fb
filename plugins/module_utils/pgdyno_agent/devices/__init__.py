"""Block devices, their write caches and their filesystems."""
