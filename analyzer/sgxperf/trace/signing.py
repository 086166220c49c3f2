"""What each enclave file was signed with, and the limits that this gave it in the run."""

from collections.abc import Mapping
from dataclasses import dataclass

from sgxperf.grouping import grouped
from sgxperf.runtimes.configuration import Limit, Setting, Values
from sgxperf.trace.database import Damage
from sgxperf.trace.layout import PAGE_BYTES, Layout
from sgxperf.trace.model import Image
from sgxperf.trace.reading import Trace
from sgxperf.trace.tables import rows_if_stored


@dataclass(frozen=True)
class _Row:
    image_id: int
    name: str
    value: int


@dataclass(frozen=True)
class Signing:
    values: Values
    is_recorded: bool  # else the trace is an earlier one, and they only restate the limits
    has_edmm: bool
    limits: Mapping[Setting, Limit]


def read_signings(trace: Trace, layouts: Mapping[int, Layout]) -> dict[int, Signing]:
    """By image id."""
    with trace.connection() as connection:
        rows = rows_if_stored(connection, "image_settings", _Row)
        if any(row.value < 0 for row in rows):
            raise Damage("a row of image_settings has an impossible value")
    recorded = grouped((row.image_id, (row.name, row.value)) for row in rows)
    configuration, signings = trace.runtime.configuration, {}
    for id_, image in trace.images.items():
        layout, values = layouts.get(id_), dict(recorded[id_])
        has_edmm = bool(values and layout and any(r.is_dynamic for r in layout.regions))
        values = values or configuration.stating(_amounts(image, layout))
        limits = configuration.limits(values, has_edmm)
        signings[id_] = Signing(values, bool(recorded[id_]), has_edmm, limits)
    return signings


def _amounts(image: Image, layout: Layout | None) -> dict[Setting, int]:
    amounts: dict[Setting, int] = {}
    for region in layout.regions if layout else ():
        if region.kind == "heap" or (region.kind == "stack" and region.slot == 0):
            kind: Setting = "heap" if region.kind == "heap" else "stack"
            amounts[kind] = amounts.get(kind, 0) + region.page_count * PAGE_BYTES
    if image.tcs_count:
        amounts["slots"] = image.tcs_count
    if image.tcs_policy:
        amounts["slot-policy"] = int(image.tcs_policy != "bind")
    return amounts
