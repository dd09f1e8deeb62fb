"""The ways in which a tool is run and measured. A trial has one of them."""
