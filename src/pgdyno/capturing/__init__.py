"""Takes a live server's traffic and data, as a matrix that runs as it is."""
