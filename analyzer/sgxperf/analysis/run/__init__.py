"""The run as a whole: its length, machine and enclaves, and what was not measured."""
