"""The pages that the kernel evicted from the EPC and loaded back."""

from collections.abc import Iterator
from dataclasses import dataclass

from sgxperf.trace.columns import NONE, Column, Columns
from sgxperf.trace.database import Damage, require_tables
from sgxperf.trace.reading import Trace
from sgxperf.trace.tables import typed_rows

_LARGEST = 1 << 62


@dataclass(frozen=True)
class EpcEnclave:
    """An enclave as the kernel knows it."""

    id: int
    pid: int | None
    enclave_id: int | None  # None if it is another program's


@dataclass(frozen=True, eq=False)
class PageEvents(Columns):
    """Only roughly in time order. The owner and the claimant are EpcEnclaves."""

    time_ns: Column
    is_page_in: Column
    epc_enclave_id: Column
    address: Column
    tid: Column
    duration_ns: Column
    claimant_id: Column


def read_epc_enclaves(trace: Trace) -> dict[int, EpcEnclave]:
    with trace.connection() as connection:
        rows = typed_rows(connection, "epc_enclaves", EpcEnclave, "ORDER BY id")
        if [row.id for row in rows] != list(range(1, len(rows) + 1)):
            raise Damage("the table epc_enclaves has a gap")
        if any(row.enclave_id not in trace.enclaves for row in rows if row.enclave_id is not None):
            raise Damage("epc_enclaves names an enclave that does not exist")
    return {row.id: row for row in rows}


def page_events(trace: Trace, epc_enclave_count: int) -> Iterator[PageEvents]:
    # What is not a number in range becomes one below NONE.
    columns = ", ".join(
        f"CASE WHEN {name} IS NULL THEN {NONE} WHEN typeof({name}) = 'integer'"
        f" AND {name} BETWEEN 0 AND {_LARGEST} THEN {name} ELSE {NONE - 1} END"
        for name in PageEvents.names()
    )

    def check(events: PageEvents) -> None:
        owners, claimants = events.epc_enclave_id, events.claimant_id
        if len(events) and (
            min(column.min() for column in vars(events).values()) < NONE
            or min(events.time_ns.min(), events.is_page_in.min(), owners.min() - 1) < 0
            or max(owners.max(), claimants.max()) > epc_enclave_count
            or not claimants.all()
        ):
            raise Damage("a page event is impossible")

    with trace.connection() as connection:
        require_tables(connection, ["page_events"])
    return trace.columns(PageEvents, f"SELECT {columns} FROM page_events", check=check)
