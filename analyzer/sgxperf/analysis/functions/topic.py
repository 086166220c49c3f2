"""The profiles of the program's own functions. Each is None unless it was recorded."""

from sgxperf.analysis.functions.hooked import profile_methods
from sgxperf.analysis.functions.result import HookedProfile, SampledProfile
from sgxperf.analysis.functions.sampled import sampled_profile
from sgxperf.analysis.functions.stack_counts import count_stacks
from sgxperf.analysis.streaming import Accumulator, Batch, Results


class FunctionTopic(Accumulator[HookedProfile | None]):
    def result(self) -> HookedProfile | None:
        return profile_methods(self.scope.selection)


class StackTopic(Accumulator[SampledProfile | None]):
    def __init__(self, results: Results) -> None:
        super().__init__(results)
        self._counts = count_stacks(self.scope.selection)

    def add(self, batch: Batch) -> None:
        if self._counts:
            self._counts.add(batch.calls)

    def result(self) -> SampledProfile | None:
        return sampled_profile(self._counts) if self._counts else None


def main_profile(
    hooked: HookedProfile | None, sampled: SampledProfile | None
) -> HookedProfile | SampledProfile | None:
    """Where a trace has both, its samples show an instrumented build, and so mostly the hooks."""
    return hooked if hooked and hooked.has_functions else sampled or hooked
