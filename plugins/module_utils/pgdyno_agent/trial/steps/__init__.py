"""What is done before and after the load."""
