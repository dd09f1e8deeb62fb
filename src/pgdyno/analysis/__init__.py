"""Works out figures, warnings and advice. Touches no file, host or database."""
