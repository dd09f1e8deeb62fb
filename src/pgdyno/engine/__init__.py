"""PostgreSQL's source and the patch series, for the engine's maintainers."""
