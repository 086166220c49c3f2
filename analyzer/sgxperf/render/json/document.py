"""JSON text from plain values. Any other object is an error, so no field can leak out as a key."""

import io
import json
from typing import Any

Object = dict[str, Any]


def as_json(document: object) -> str:
    text = io.StringIO()  # json.dumps would hold each token as a string of its own
    json.dump(document, text, indent=2, allow_nan=False)
    return text.getvalue()
