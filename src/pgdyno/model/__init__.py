"""The words that every other part shares. Depends on nothing."""
