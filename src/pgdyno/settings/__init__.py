"""What is known of PostgreSQL's settings: each version's catalogue, and our own notes."""
