"""pgdyno: a PostgreSQL benchmark lab that recommends settings from what it measured."""
