"""The words that every other part shares, each defined once."""
