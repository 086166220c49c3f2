"""Damage that knows a little of each format. `dice` is a seeded random.Random."""

import json
import re

EDGES = [0, 1, 2, -1, -2, 255, 4096, 10**7, 2**31, 2**32, 2**40, 2**53, 2**62 - 1, 2**62, 2**63 - 1]
ODD_TEXTS = ["", " ", "\x1b[2J", "a\nb", "[/b]{0}%s", "$\\frac{$", "<b>\"'&", "\0", "表" * 300, "/"]
_ODD_JSON = [
    None,
    True,
    [],
    {},
    [[]],
    0.5,
    1e-320,
    1e308,
    float("nan"),
    10**400,
    "\ud800",
    "\udcff",
]
_LINE = re.compile(rb".*\n|.+")
_TOKEN = re.compile(rb'"[^"\n]*"|[\w.]+|\s+|.', re.DOTALL)


def damaged_bytes(data, dice, used_bytes=None):
    """Binary data with one change among its first `used_bytes`."""
    place = dice.randrange(min(used_bytes or len(data), len(data)) or 1)
    width = dice.choice([1, 4, 8])
    place -= place % width
    kind = dice.randrange(10)
    if kind == 0:
        return data[:place]
    if kind == 1:
        place -= place % 16
        patch = bytes(dice.choice([16, 512, 4096]))
    elif kind < 5:
        patch = dice.randbytes(width)
    else:
        number = dice.choice([dice.choice(EDGES), dice.randrange(32)])
        patch = (number % 256**width).to_bytes(width, "little")
    return (data[:place] + patch + data[place + len(patch) :])[: len(data)]


def damaged_text(data, dice, vocabulary):
    """Tokens or lines are dropped or repeated, or give way to others from `vocabulary`."""
    unit = dice.choice([_TOKEN, _LINE])
    tokens = unit.findall(data) or [b""]
    start = dice.randrange(len(tokens))
    span = slice(start, start + dice.choice([1, 1, 1, 2, 8]))
    words = unit.findall(dice.choice(vocabulary))
    first = dice.randrange(len(words))
    numbers = [i for i, token in enumerate(tokens) if token[:1].isdigit()]
    kind = dice.randrange(10)
    if numbers and kind < 3:
        number = dice.choice([*EDGES, 1e-300, 0.5, "nan", "inf", "9" * 5000])
        tokens[dice.choice(numbers)] = str(number).encode()
    elif kind < 6:  # this often leaves the syntax right
        alike = [word for word in words if word[:1].isalpha() == tokens[start][:1].isalpha()]
        tokens[start] = dice.choice(alike or words)
    else:
        tokens[span] = dice.choice(
            [
                [],
                tokens[span] * dice.choices([2, 100, 2000], [30, 5, 1])[0],
                words[first : first + dice.choice([1, 3, 20])],
                [json.dumps(dice.choice(ODD_TEXTS)).encode()],
                [dice.randbytes(1)],
            ]
        )
    return b"".join(tokens)


def damaged_json(data, dice):
    """Valid JSON stays valid, and one member goes, is renamed or gets another value."""
    try:
        document = json.loads(data)
        container, key = dice.choice(list(_members(document)))
    except (ValueError, IndexError, RecursionError):
        return data
    kind = dice.randrange(10)
    if kind == 0:
        del container[key]
    elif kind == 1 and isinstance(container, dict):
        container[dice.choice([*ODD_TEXTS, "\ud800"])] = container.pop(key)
    else:
        container[key] = dice.choice(dice.choice([EDGES, ODD_TEXTS, _ODD_JSON]))
    return json.dumps(document).encode()


def _members(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _members(value[key])
