"""What `gcc -x c -E -P` does to each file before sgx_edger8r reads it, done by pcpp.

pcpp's documented hooks are the on_* methods. It has none for the following, so five other methods
are overridden, and pyproject.toml pins its version:

- group_lines feeds it our words, not text, so that every token keeps its place in its file;
- include searches in gcc's order, where pcpp also tries the folder of every file that is open;
- evalexpr uses condition.py, since on_directive_handle is not told whether a branch is skipped;
- expand_macros and macro_expand_args limit the size and depth of an expansion.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NoReturn

from pcpp import Preprocessor  # type: ignore[import-untyped]
from pcpp.parser import LexToken  # type: ignore[import-untyped]

from sgxperf.edl.condition import evaluate
from sgxperf.edl.model import Location
from sgxperf.edl.predefined import FOREIGN_MACROS, MACROS, VERSION_MACROS
from sgxperf.edl.search import first_file
from sgxperf.edl.source import MAX_NESTING, Reader, Source, Word, error_at, quoted

# About one for each token that a macro yields. 3,500 ocalls, all from macros, need half of it.
MAX_MACRO_STEPS = 500_000

_SYSTEM_FOLDERS = [
    Path(folder)
    for folder in ("/usr/local/include", "/usr/include/x86_64-linux-gnu", "/usr/include")
]
_CHECK_WITH_GCC = "sgx_edger8r reads what `gcc -x c -E -P FILE` prints; check the file with that."

Token = Any  # pcpp has no annotations


def preprocess(source: Source, reader: Reader, search_path: Sequence[Path]) -> list[Word]:
    """A file's words once its directives and macros are applied. Each file starts afresh."""
    return _Preprocessor(reader, search_path, source).run()


class _Preprocessor(Preprocessor):  # type: ignore[misc]
    def __init__(self, reader: Reader, search_path: Sequence[Path], source: Source) -> None:
        super().__init__()
        self.auto_pragma_once_enabled = False
        self.expand_filemacro = False
        self.rewrite_paths: list[object] = []
        self.macros.clear()
        for name, value in MACROS.items():
            self.define(f"{name} {value}")
        self._reader = reader
        self._search_path = search_path
        self._open_files = [source]
        self._here = Location(source.path, 1)
        self._token_types: dict[str, str] = {}
        # For each open expansion, the macros that may not expand again within it.
        self._expansions: list[list[str]] = []
        self._argument_copies = 1
        self._in_condition = False
        self._maybe_predefined: dict[str, Location] = {}

    def run(self) -> list[Word]:
        try:
            words = [_word(t) for t in self._read_open_file() if t.type not in self.t_WS]
        except (LookupError, AttributeError, TypeError, AssertionError):
            # pcpp raises these when a directive lacks an operand.
            self._fail("malformed preprocessor directive or macro")
        for name, location in self._maybe_predefined.items():
            # An include guard is defined after it is tested.
            if name not in self.macros:
                self._reader.warn(location, f"{name} is taken as undefined; gcc may define it")
        return words

    def _fail(self, cause: str, hint: str = _CHECK_WITH_GCC) -> NoReturn:
        raise error_at(self._here, cause, hint)

    def _read_open_file(self) -> Iterator[Token]:
        # pcpp only needs the name, as the key of `#pragma once`.
        yield from self.parsegen("", None, str(self._open_files[-1].path.resolve()))

    def _token(self, text: str, origin: Word) -> Token:
        if text not in self._token_types:
            self._token_types[text] = self.tokenize(text)[0].type
        token = LexToken()
        token.type, token.value, token.word = self._token_types[text], text, origin
        token.source, token.lineno, token.lexpos = origin.file, origin.line, origin.start
        return token

    def group_lines(self, _text: str, _name: str) -> Iterator[list[Token]]:
        else_seen: list[bool] = []
        for words in self._open_files[-1].lines:
            self._here = words[0].location
            tokens = []
            for word, following in zip(words, [*words[1:], None], strict=True):
                tokens.append(self._token(word.text, word))
                if following is None or following.after_space:
                    tokens.append(self._token(" " if following else "\n", word))
            if words[0].text == "#" and len(words) > 1:
                self._prepare_directive(words[1], tokens, else_seen)
            yield tokens

    def _prepare_directive(self, name: Word, tokens: list[Token], else_seen: list[bool]) -> None:
        """Handles what pcpp does not: an empty #pragma, a branch after #else, and #elifdef."""
        if name.text == "pragma" and tokens[-2].word is name:
            tokens.insert(-1, self._token(";", name))
        if name.text in ("if", "ifdef", "ifndef"):
            else_seen.append(False)
        elif name.text == "endif":
            del else_seen[-1:]
        elif name.text in ("else", "elif", "elifdef", "elifndef") and else_seen:
            if else_seen[-1]:
                self._fail(f"#{name.text} after #else")
            else_seen[-1] = name.text == "else"
        if name.text in ("elifdef", "elifndef"):
            spelled = ["elif", *"!" * (name.text == "elifndef"), "defined"]
            position = next(i for i, token in enumerate(tokens) if token.word is name)
            tokens[position : position + 1] = [self._token(text, name) for text in spelled]

    def include(self, tokens: list[Token], line: list[Token]) -> Iterator[Token]:
        location = self._here = Location(line[0].source, line[0].lineno)
        spelled = "".join(token.value for token in tokens)
        path = self._find_header(spelled)
        if path is None:
            self._fail(
                f"cannot find the file of #include {spelled}",
                'For a C header, write include "file.h" without the #. Otherwise pass its folder'
                " with -I.",
            )
        if str(path.resolve()) in self.include_once:
            return
        if len(self._open_files) >= MAX_NESTING:
            self._fail(f"#include is nested over {MAX_NESTING} deep", "Does a file include itself?")
        self._open_files.append(self._reader.read(path, location))
        yield from self._read_open_file()
        self._open_files.pop()

    def _find_header(self, spelled: str) -> Path | None:
        if not re.fullmatch(r'"[^"]+"|<[^>]+>', spelled):
            self._fail('#include needs "file" or <file>')
        beside = [self._open_files[-1].path.parent] if spelled[0] == '"' else []
        return first_file(spelled[1:-1], [*beside, *_SYSTEM_FOLDERS, *self._search_path])

    def expand_macros(self, tokens: list[Token], expanding_from: Sequence[str] = ()) -> list[Token]:
        if not self._expansions:
            # pcpp copies all that follows each call of a macro, so it gets short pieces.
            location = self._here
            result = [token for piece in _statements(tokens) for token in self._expand(piece, [])]
            self._here = location
            return result
        self._count_steps(tokens, 1)
        if self._in_condition and expanding_from:
            # gcc honours a `defined` that a macro yields, and leaves its operand alone.
            tokens = self._resolve_defined(tokens)
        copies, self._argument_copies = self._argument_copies, 1
        # pcpp forgets the open macros when it expands an argument.
        result = self._expand(tokens, list(expanding_from or self._expansions[-1]))
        self._argument_copies = copies
        self._count_steps(result, copies)
        return result

    def _expand(self, tokens: list[Token], expanding_from: list[str]) -> list[Token]:
        if not self._expansions:
            used = next((token for token in tokens if token.value in self.macros), None)
            if used is not None:
                self._here = Location(used.source, used.lineno)
        if len(self._expansions) > MAX_NESTING:
            self._fail(f"macros are nested over {MAX_NESTING} deep", "Flatten their definitions.")
        self._expansions.append(expanding_from)
        result: list[Token] = super().expand_macros(tokens, expanding_from)
        self._expansions.pop()
        return result

    def macro_expand_args(self, macro: Any, arguments: list[list[Token]]) -> list[Token]:
        # An argument counts towards the limit once for each use, before pcpp copies it.
        uses = Counter(argument for _, argument, _ in macro.patch)
        for argument, count in uses.items():
            self._count_steps(arguments[argument], count - 1)
        copies, self._argument_copies = self._argument_copies, max(uses.values(), default=1)
        result: list[Token] = super().macro_expand_args(macro, arguments)
        self._argument_copies = copies
        return result

    def _count_steps(self, tokens: list[Token], copies: int) -> None:
        # Length counts too: pasting can double one token at each level.
        self._reader.macro_steps += copies * sum(1 + len(token.value) // 32 for token in tokens)
        if self._reader.macro_steps > MAX_MACRO_STEPS:
            self._fail(
                f"macros expand to too much text (over {MAX_MACRO_STEPS:,} tokens)",
                "Look for macros that repeat one another.",
            )

    def evalexpr(self, tokens: list[Token]) -> tuple[int, None]:
        self._in_condition = True
        tokens = self._resolve_defined(self.expand_macros(self._resolve_defined(tokens)))
        self._in_condition = False
        for token in tokens:
            for name in VERSION_MACROS.keys() & getattr(token, "expanded_from", ()):
                message = f"{name} is taken as {VERSION_MACROS[name]}; your gcc's may differ"
                self._reader.warn(self._here, message)
            if token.type == self.t_ID:
                self.on_unknown_macro_in_defined_expr(token)
        try:
            return evaluate([token.value for token in tokens]), None
        except ValueError as error:
            self._fail(f"cannot evaluate this condition: {error}")

    def _resolve_defined(self, tokens: list[Token]) -> list[Token]:
        """Replaces `defined X`, `defined(X)` and `__has_include(F)` by 0 or 1."""
        result = []
        remaining = (token for token in tokens if token.type not in self.t_WS)
        for token in remaining:
            if token.value not in ("defined", "__has_include"):
                result.append(token)
                continue
            operand = next(remaining, None)
            inside = [operand] if operand else []
            if operand and operand.value == "(":
                inside = []
                while (operand := next(remaining, None)) and operand.value != ")":
                    inside.append(operand)
            if token.value == "__has_include" and operand:
                answer = self._find_header("".join(part.value for part in inside)) is not None
            elif operand and len(inside) == 1 and inside[0].type == self.t_ID:
                name = inside[0]
                answer = name.value in self.macros or self.on_unknown_macro_in_defined_expr(name)
            else:
                self._fail(f"malformed {token.value}")
            result.append(self._token(str(int(answer)), Word("", token.source, token.lineno, 0, 0)))
        return result

    def on_unknown_macro_in_defined_expr(self, token: Token) -> bool:
        if token.type != self.t_ID:
            self._fail(f"{quoted(token.value)} is not a macro name")
        if re.fullmatch(r"__\w+__", token.value) and token.value not in FOREIGN_MACROS:
            self._maybe_predefined.setdefault(token.value, self._here)
        return False

    def on_directive_unknown(self, directive: Token, operands: list[Token], *_: object) -> bool:
        text = f"#{directive.value} {''.join(token.value for token in operands)}".strip()
        if directive.value == "error":
            self._fail(text[:200], "sgx_edger8r defines only gcc's own macros; it has no -D.")
        if directive.value == "warning":
            self._reader.warn(self._here, text[:200])
        # Line markers are ignored: messages name the file that the user can open.
        elif directive.value != "line" and directive.type != self.t_INTEGER:
            self._fail(f"unsupported directive {quoted(text)}", "Remove it, or comment it out.")
        return True

    def on_error(self, file: object, line: int, message: str) -> NoReturn:
        if isinstance(file, Path):
            self._here = Location(file, line)
        self._fail(message[0].lower() + message[1:200].strip())


def _statements(tokens: list[Token]) -> list[list[Token]]:
    """Cuts after each semicolon that cannot be within a macro's arguments."""
    pieces: list[list[Token]] = [[]]
    depth = 0
    for token in tokens:
        pieces[-1].append(token)
        depth += (token.value == "(") - (token.value == ")")
        if depth < 0:
            # The opening bracket comes from a macro, so no cut is known to be safe.
            return [tokens]
        if token.value == ";" and depth == 0:
            pieces.append([])
    return pieces


def _word(token: Token) -> Word:
    if getattr(token, "expanded_from", None) or token.value != token.word.text:
        return Word(token.value, token.source, token.lineno, 0, 0, from_macro=True)
    word: Word = token.word
    return word
