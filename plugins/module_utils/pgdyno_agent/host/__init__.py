"""The lab on a host: its folders, its facts, its one job at a time, and the undoing of that job."""
