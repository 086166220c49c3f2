"""The comparison as JSON. check.schema.json describes it."""

import json

from sgxperf.gate.result import Comparison

# Raised when a key is removed or changes its meaning.
SCHEMA_VERSION = 1


def render_json(comparison: Comparison) -> str:
    document = {
        "schema_version": SCHEMA_VERSION,
        "passed": not comparison.failures,
        **vars(comparison),
        "environment": [{**vars(fact), "changed": fact.changed} for fact in comparison.environment],
    }
    return json.dumps(document, indent=2, default=vars, allow_nan=False)
