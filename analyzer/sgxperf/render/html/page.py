"""Turns a template into one self-contained file. Every kind of page goes through here."""

import base64
import functools
import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from importlib.metadata import version

import jinja2
from markupsafe import Markup

from sgxperf import units
from sgxperf.render.text import period_words, run_words

_NAME_CHARACTERS = 100
_TEXT_CHARACTERS = 4000
# Control characters, marks that reorder the text around them, and bytes that were not UTF-8.
_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_ENDLESS_WORD = re.compile(r"\S{300,}")
_SHARED_SCRIPTS = (
    "shared/base.js",
    "shared/figures.js",
    "shared/printing.js",
    "shared/tables.js",
    "shared/wide_tables.js",
)
_LOADER = jinja2.PackageLoader("sgxperf.templates", "")


def short(text: object, limit: int = _NAME_CHARACTERS) -> str:
    """Printable text of bounded length. Names and paths differ at both ends, so both stay."""
    whole = str(text)
    if len(whole) > limit:
        tail = limit // 2
        whole = f"{whole[: limit - tail - 1]}…{whole[-tail:]}"
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], whole)


def render_page(
    template: str, styles: Sequence[str], scripts: Sequence[str], values: Mapping[str, object]
) -> bytes:
    """Renders a template that extends base.html.j2, with its own style sheets and scripts."""
    environment = _environment()
    style = "\n".join(
        environment.get_template(name).render() for name in ("shared/base.css", *styles)
    )
    script = "\n".join(_source(name) for name in (*_SHARED_SCRIPTS, *scripts))
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    page = environment.get_template(template).render(
        values,
        style=Markup(style),
        script=Markup(script),
        script_hash=script_hash,
        version=version("sgxperf"),
    )
    return page.encode()


def _source(name: str) -> str:
    # A browser hashes a script with its line ends normalised.
    return _LOADER.get_source(_environment(), name)[0].replace("\r\n", "\n")


def _finalize(value: object) -> object:
    if type(value) is not str:
        return value
    if len(value) > _NAME_CHARACTERS:
        value = _ENDLESS_WORD.sub(lambda word: short(word[0]), value)
    return short(value, _TEXT_CHARACTERS)


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=_LOADER,
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_finalize,
        optimized=False,  # a page is rendered once, so folding its constants gains nothing
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_function"] = functools.partial(json.dumps, ensure_ascii=False)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters.update(
        short=short,
        css_percent=lambda share: round(100 * share, 2),
        sort_key=lambda value: value if isinstance(value, int) else f"{value:.6g}",
    )
    environment.globals.update(
        count="{:,}".format,
        counted=units.counted,
        duration=units.duration,
        duration_within=units.duration_within,
        listed=units.listed,
        percent=units.percent,
        size=units.size,
        speedup=run_words.speedup,
        run_words=run_words,
        period_words=period_words,
    )
    return environment
