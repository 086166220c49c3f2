"""What a rule reports."""

from dataclasses import dataclass

from sgxperf.analysis.calls.result import CallSite
from sgxperf.analysis.functions.result import OcallCause
from sgxperf.analysis.interface.result import SourceLine
from sgxperf.analysis.outcome.result import Place
from sgxperf.rulekit.rule import Rule


@dataclass(frozen=True)
class Advice:
    word: str  # batch, merge, reorder, duplicate, move, switchless, ...
    text: str
    caveat: str | None = None


@dataclass(frozen=True)
class Change:
    """A short before and after, each of a few lines."""

    before: str
    after: str


@dataclass(frozen=True)
class Forecast:
    """What the first advice gains. No transition is counted in two findings' forecasts."""

    transitions_removed: int
    saving_ns: int  # off the time that the user waits for: the critical path, without idle time
    share: float  # of that time
    speedup: float
    processor_ns: int = 0  # what all threads together save, waited for or not
    # The saving as if every thread were waited for, and its share of the whole run. Which thread
    # ends last can differ between identical runs; these two do not.
    spread_ns: int = 0
    spread_share: float = 0

    @property
    def is_aside(self) -> bool:
        """Whether it is mainly on threads that nobody waits for."""
        return 4 * self.saving_ns < self.spread_ns


@dataclass(frozen=True)
class Finding:
    rule: Rule
    title: str
    calls: tuple[str, ...]
    function_ids: tuple[int, ...]  # those of `calls` that the trace has
    evidence: tuple[str, ...]  # sentences
    advice: tuple[Advice, ...]  # the best first
    enclave_files: tuple[str, ...] = ()  # of those functions; no rule needs to set it
    location: SourceLine | None = None  # in the EDL
    site: CallSite | None = None
    site_ecall: str | None = None  # the ecall that is made at `site`
    change: Change | None = None
    remark: str | None = None  # in place of the title, in a sentence that has named its call
    # The diagnosis in one sentence: the cause, not the remedy. The verdict opens with it.
    headline: str | None = None
    # Its headline, which starts with a call's name, only tells where the transitions come from.
    is_evidence: bool = False
    stake_ns: int | None = None  # all the waited-for time in its pattern, work included
    forecast: Forecast | None = None  # None where the gain is not time, or cannot be told
    minor: bool = False  # folded away: worth under 1% of the run, or covered
    urgent: bool = False  # it matters more than any saving, as failures do
    fatal: bool = False  # the run crashed or hung, so it draws no advice on speed
    covered_by: str | None = None  # the title of the finding whose fix takes in these calls
    accepted: str | None = None  # the reason that sgxperf.toml gives; it is then minor too
    origins: tuple[OcallCause, ...] = ()  # the user's functions that make its ocalls
    culprit: Place | None = None  # the function and line that its sentences blame

    @property
    def caused_by(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(origin.frame.name for origin in self.origins))

    @property
    def diagnosis(self) -> str | None:
        """The headline, if it can open the verdict."""
        return None if self.is_evidence else self.headline

    @property
    def remedy(self) -> str:
        """The title, for the middle of a sentence."""
        return self.title[0].lower() + self.title[1:]

    @property
    def slows_the_run(self) -> bool:
        return self.rule.category == "performance" and not self.minor

    @property
    def is_on_interface(self) -> bool:
        """Whether it is listed under the interface. One that is minor only never fails a gate."""
        return self.rule.reviews_interface and not self.accepted

    @property
    def saving_ns(self) -> int:
        return self.forecast.saving_ns if self.forecast else 0

    @property
    def worth_ns(self) -> float:
        """What ranks it. With no forecast, a fix is taken to gain a part of what is at stake."""
        return self.saving_ns if self.forecast else (self.stake_ns or 0) * self.rule.likely_gain
