"""One trial, from the loaded data to the bundle."""
