"""What the terminal and the report both say about the working set."""

from sgxperf.analysis import units
from sgxperf.analysis.working_set_result import (
    EnclaveWorkingSet,
    ImageSizing,
    Suggestion,
    WorkingSet,
)
from sgxperf.trace.layout import PAGE_BYTES


def page_size(pages: int) -> str:
    return units.size(pages * PAGE_BYTES)


def epc(working_set: WorkingSet) -> str:
    size = units.size(working_set.epc_bytes)
    return f"an assumed EPC of {size}" if working_set.epc_is_assumed else f"an EPC of {size}"


def other_fits(enclave: EnclaveWorkingSet) -> list[str]:
    fits = []
    if enclave.fitting_last not in (None, enclave.fitting):
        fits.append(f"{enclave.fitting_last:,} by the last window")
    if enclave.fitting_whole is not None:
        fits.append(f"{enclave.fitting_whole:,} with every page loaded")
    return fits


def fit(enclave: EnclaveWorkingSet, working_set: WorkingSet) -> str:
    if enclave.fitting is None:
        return "It touched no page."
    basis = "the largest window" if len(enclave.windows) > 1 else "the working set"
    fits = ", ".join([f"{enclave.fitting:,} by {basis}", *other_fits(enclave)])
    hint = " --epc-size sets another." * working_set.epc_is_assumed
    return f"Such enclaves that fit in {epc(working_set)}: {fits}.{hint}"


def amount(suggestion: Suggestion, value: int) -> str:
    return f"{value:,}" if suggestion.setting == "TCSNum" else units.size(value)


def element(suggestion: Suggestion) -> str:
    """As it is written in the enclave's configuration."""
    name, value = suggestion.setting, suggestion.suggested
    return f"<{name}>{value if name == 'TCSNum' else hex(value)}</{name}>"


def effect(sizing: ImageSizing) -> str:
    change = (
        f"{'shrink' if sizing.saved_bytes > 0 else 'grow'} by {units.size(abs(sizing.saved_bytes))}"
    )
    return (
        f"Each instance would {change if sizing.saved_bytes else 'keep its size'}. "
        "This depends on the workload: record the heaviest one."
    )
