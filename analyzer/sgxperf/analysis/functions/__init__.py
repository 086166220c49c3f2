"""The program's own functions."""
