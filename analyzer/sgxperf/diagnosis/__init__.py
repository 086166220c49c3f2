"""Turns what the rules propose into ranked findings with forecasts, and a verdict."""
