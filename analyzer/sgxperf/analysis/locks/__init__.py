"""Sleeps on the runtime's locks and condition variables."""
