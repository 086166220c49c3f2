"""The verdict on a run with the working-set estimator, whose timings mean nothing."""

from collections.abc import Iterator

from sgxperf import units
from sgxperf.analysis.memory.working_set_result import WorkingSet
from sgxperf.diagnosis.result import Verdict

_WORTH_SHRINKING_BYTES = 16 << 20

DISTORTED = (
    "Watching pages slows the enclave, so this trace's timings are distorted and give no advice: "
    "record without --working-set for that."
)


def judge_working_set(working_set: WorkingSet) -> Verdict:
    enclaves = working_set.enclaves
    if not enclaves:
        return Verdict("No enclave was watched in the selected part of the run.", (DISTORTED,))
    at_least = "at least " if working_set.failures else ""
    over = f", over {len(enclaves):,} enclaves" if len(enclaves) > 1 else ""
    headline = f"The working set is {at_least}{units.pages(working_set.pages)}{over}."
    return Verdict(headline, (*_details(working_set), DISTORTED))


def _details(working_set: WorkingSet) -> Iterator[str]:
    for reason in working_set.failures:
        yield f"Measuring stopped early: {reason}."
    for sizing in working_set.sizing:
        if sizing.saved_bytes >= _WORTH_SHRINKING_BYTES:
            saved = units.size(sizing.saved_bytes)
            yield f"With the suggested configuration, {sizing.name} would be {saved} smaller."
    largest = working_set.enclaves[0]
    if len(working_set.enclaves) == 1 and largest.last_pages < largest.pages:
        yield f"The last window in which it ran needs {units.pages(largest.last_pages)}."
    elif working_set.peak_pages < working_set.pages:
        yield f"At most {units.pages(working_set.peak_pages)} are in use together."
