"""What rules are written with: their declaration, their input and output, and shared tests."""

from sgxperf.rulekit.context import Context, Proposal
from sgxperf.rulekit.finding import Advice, Change, Finding
from sgxperf.rulekit.rule import Rule, Weight

__all__ = ["Advice", "Change", "Context", "Finding", "Proposal", "Rule", "Weight"]
