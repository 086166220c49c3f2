"""The ecalls and ocalls: counts, durations, neighbours, and the cost of a transition."""
