"""The words for the working set."""

from sgxperf import units
from sgxperf.analysis.memory.working_set_result import (
    EnclaveWorkingSet,
    ImageSizing,
    Suggestion,
    Use,
    Window,
    WorkingSet,
)
from sgxperf.trace.layout import PAGE_BYTES


def page_size(pages: int) -> str:
    return units.size(pages * PAGE_BYTES)


def enclave_name(enclave: EnclaveWorkingSet) -> str:
    return f"enclave {enclave.sgx_id}" if enclave.name is None else enclave.name


def use_name(use: Use) -> str:
    return f"{use.name} and {use.other_symbols:,} more" if use.other_symbols else use.name


def window_name(window: Window) -> str:
    if window.cause in ("period", "signal"):
        return window.cause if window.phase is None else f"{window.phase}, {window.cause}"
    return "start" if window.phase is None else window.phase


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
    hint = " --epc-size sets another." if working_set.epc_is_assumed else ""
    return f"Such enclaves that fit in {epc(working_set)}: {fits}.{hint}"


def amount(suggestion: Suggestion, value: int) -> str:
    return f"{value:,}" if suggestion.setting == "slots" else units.size(value)


def effect(sizing: ImageSizing) -> str:
    change = (
        f"{'shrink' if sizing.saved_bytes > 0 else 'grow'} by {units.size(abs(sizing.saved_bytes))}"
    )
    return (
        f"Each instance would {change if sizing.saved_bytes else 'keep its size'}. "
        "This depends on the workload: record the heaviest one."
    )
