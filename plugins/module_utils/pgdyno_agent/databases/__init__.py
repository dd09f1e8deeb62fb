"""The user's own database: dumped, restored once for each host, and kept out of the bundles."""
