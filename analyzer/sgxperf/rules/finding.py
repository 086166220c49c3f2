"""What a rule reports, and the report that holds it all."""

from dataclasses import dataclass
from typing import Literal

from sgxperf.analysis.result import Analysis, CallSite, CallStats, SourceLine

Category = Literal["performance", "reliability", "security"]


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
    saving_ns: int  # off the length of the run
    share: float  # of the run
    speedup: float


@dataclass(frozen=True)
class Finding:
    rule: str
    category: Category
    title: str
    calls: tuple[str, ...]
    function_ids: tuple[int, ...]  # those of `calls` that the trace has
    evidence: tuple[str, ...]  # sentences
    advice: tuple[Advice, ...]  # the best first
    location: SourceLine | None = None  # in the EDL
    site: CallSite | None = None
    site_ecall: str | None = None  # the ecall that is made at `site`
    change: Change | None = None
    forecast: Forecast | None = None  # None where the gain is not time
    minor: bool = False  # folded away: worth under 1% of the run, or covered
    urgent: bool = False  # failures that matter more than any saving
    covered_by: str | None = None  # the title of the finding whose fix takes in these calls
    accepted: str | None = None  # the reason that sgxperf.toml gives; it is then minor too
    caused_by: tuple[str, ...] = ()  # the enclave functions that make its ocalls

    @property
    def saving_ns(self) -> int:
        return self.forecast.saving_ns if self.forecast else 0


@dataclass(frozen=True)
class Verdict:
    """The first thing to say."""

    headline: str
    details: tuple[str, ...] = ()  # sentences; for a trace with no calls, the likely reasons


@dataclass(frozen=True)
class Report:
    analysis: Analysis
    verdict: Verdict
    findings: tuple[Finding, ...]  # by saving
    combined: Forecast | None  # of all the findings that are not minor
    # The calls to list: those of the analysis that were made at least --min-count times.
    calls: tuple[CallStats, ...]
    explanations: dict[str, str]  # by rule; paragraphs of plain text
