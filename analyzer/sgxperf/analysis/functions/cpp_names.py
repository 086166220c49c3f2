"""Short forms of demangled C++ names, which can run to hundreds of characters."""

import re

_SHORT_ENOUGH = 40
_INLINE_NAMESPACE = re.compile(r"(?<=\bstd::)__(?:1|cxx11)::")
# The brackets and spaces within these pieces open and part nothing.
_PIECE = re.compile(
    r"""\(anonymous\ namespace\)
      | \boperator(?:\(\) | <=> | <<?=? | >>?=? | ->\*? | \ [\w: ]*\w)
      | .""",
    re.VERBOSE | re.DOTALL,
)
_QUALIFIERS = re.compile(r"(?: const| volatile| &&?)+(?=::|$| \[clone)")


def brief(name: str) -> str:
    """A long name without its result type, template arguments and parameters."""
    return name if len(name) <= _SHORT_ENOUGH or "(" not in name else _without_types(name)


def qualified(name: str) -> str:
    """Only its scopes and its own name, as `std::vector::size`."""
    # An inlined function can be named without its parameters.
    return _without_types(name if "(" in name else f"{name}()").removesuffix("()")


def _without_types(name: str) -> str:
    kept: list[str] = []
    depth = 0
    for piece in _PIECE.findall(_QUALIFIERS.sub("", _INLINE_NAMESPACE.sub("", name))):
        if piece in ("<", "("):
            if piece == "(" and not depth:
                kept.append("()")
            depth += 1
        elif piece in (">", ")"):
            depth -= 1
            if depth < 0:
                return name
        elif not depth:
            kept.append(piece)
    if depth or "()" not in kept:
        return name
    head = kept[: kept.index("()")]
    if head[-1:] == [" "]:  # as in `operator<< <T>(...)`
        del kept[len(head) - 1], head[-1]
    start = max((index + 1 for index, piece in enumerate(head) if piece == " "), default=0)
    return "".join(kept[start:])
