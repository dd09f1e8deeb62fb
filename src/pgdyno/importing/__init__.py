"""Takes in results from elsewhere, through one pipeline."""
