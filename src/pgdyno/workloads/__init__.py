"""One descriptor for each tool: its keys, what identifies its data, what it needs on a host, and its metrics."""
