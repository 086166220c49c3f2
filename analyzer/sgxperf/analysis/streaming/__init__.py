"""The machinery with which every topic reads a trace in bounded memory."""

from sgxperf.analysis.streaming.accumulator import Accumulator, Results
from sgxperf.analysis.streaming.batch import Batch
from sgxperf.analysis.streaming.periods import Periods
from sgxperf.analysis.streaming.scope import Scope
from sgxperf.analysis.streaming.tally import Tally

__all__ = ["Accumulator", "Batch", "Periods", "Results", "Scope", "Tally"]
