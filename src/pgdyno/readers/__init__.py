"""Turns files into the model. The readers that hosts need too are in pgdyno_agent."""
