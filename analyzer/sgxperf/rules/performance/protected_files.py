"""The SDK's protected files: reopened, flushed too often, or too large for their cache.

Each block is decrypted when it enters a file's cache. To drop a changed block, the SDK flushes the
whole file and writes a recovery file first, as it does for every flush that you ask for. Newer
SDKs map the file, so a read makes no ocall and its cost looks like work inside.

`record --stacks` measures each cause. Without it they are told apart by how the flushes are spread
over the ecalls, and by typical calls that take a block's decryption longer than the quickest. The
forecast for a larger cache is that all calls become about as quick as those, so it assumes that
the data in use then fits. The other findings on these ocalls are part of this one.
"""

from collections.abc import Iterator
from typing import NamedTuple

from sgxperf import units
from sgxperf.grouping import grouped
from sgxperf.rulekit import Advice, Change, Context, Proposal, Rule, work
from sgxperf.rulekit.equations import TRANSITIONS
from sgxperf.rulekit.file_use import FileUse

RULE = Rule(
    __name__,
    order=12,
    depends_on_scheduling=True,
    needs_true_timings=True,
    weights=work.WORK,
    gated_as="warning",
    is_one_per_run=True,
    explains_slow_calls=True,
    fix_reveals=TRANSITIONS,
)


class _Words(NamedTuple):
    title: str
    cause: str
    evidence: list[str]
    advice: tuple[Advice, ...]
    change: Change | None = None


def find(context: Context) -> Iterator[Proposal]:
    ocalls = (call for call in context.calls.values() if call.role == "protected-file")
    by_image = grouped((call.image_id, call) for call in ocalls)
    sampled = work.activities(context).of("file-miss")
    for id_ in {use.place.ecall_id for use in sampled} & context.calls.keys():
        by_image.setdefault(context.calls[id_].image_id, [])  # it was opened before this period
    for image_id, own in by_image.items():
        use = FileUse(image_id, own, context)
        is_frequent = any(call.count >= context.min_calls for call in own)
        if use.stake_ns and (is_frequent or work.matters(use.stake_ns, context)) and use.cause:
            yield _proposal(use, context)


def _proposal(use: FileUse, context: Context) -> Proposal:
    words = {"reopening": _reopening, "flushing": _flushing}.get(use.cause or "", _small_cache)(
        use, context
    )
    ecalls = [call for call in work.largest(use.stake_ns, context) if call.kind == "ecall"]
    share = units.percent(work.share_of_run(use.stake_ns, context))
    if not use.is_sampled:
        share = f"about {share}"
        if not use.is_certain:
            words.evidence.append(f"To settle it takes {work.more_samples(context)}.")
    finding = context.about_calls(
        RULE,
        ecalls or use.ocalls,
        title=words.title,
        headline=f"{words.cause}, which costs {share} of {context.judged_words}.",
        evidence=tuple(words.evidence),
        advice=words.advice,
        change=words.change,
    )
    changes = {call.id: call.transitions for call in use.ocalls}
    removes = {id_: count for id_, count in changes.items() if id_ in use.saves_ns}
    if use.cause == "small-cache" and use.is_certain:
        # A transition is estimated from these calls, so the misses would be saved twice.
        changes |= {call.id: call.transitions for call in use.missing}
    return Proposal(finding, removes, changes, -2, stake_ns=use.stake_ns, saves_ns=use.saves_ns)


def _reopening(use: FileUse, context: Context) -> _Words:
    files = context.runtime.work.files
    return _Words(
        "Keep the protected file open",
        f"Protected files are opened {use.counts['open']:,} times, in {work.names(use.openers)}",
        ["Each opening derives a key, decrypts the header, and starts with an empty cache."],
        (
            Advice(
                "keep",
                f"Call {files.open} once, and keep the file for later calls.",
                "That needs the same few files each time. What is not flushed is lost in a crash.",
            ),
        ),
    )


def _flush_less(context: Context) -> Advice:
    return Advice(
        "batch",
        f"Call {context.runtime.terms.flush_file} once for many writes, or on a timer.",
        "What is not flushed is lost in a crash.",
    )


def _enlarge(context: Context) -> Advice:
    files = context.runtime.work.files
    return Advice(
        "cache",
        f"Give {files.open_with_cache} a cache that holds the data in use; the default is "
        f"{units.size(files.default_cache_bytes)}.",
        "It takes as much enclave heap, and pays only where blocks are used again.",
    )


def _flushing(use: FileUse, context: Context) -> _Words:
    evidence = [
        "Each flush writes a recovery file, and encrypts the changed blocks and their tree."
    ]
    advice: tuple[Advice, ...] = (_flush_less(context),)
    if not use.is_certain:
        evidence.append("A cache that is too small causes flushes too.")
        advice += (_enlarge(context),)
    return _Words(
        "Flush the protected file less often",
        f"A protected file is flushed {use.counts['flush']:,} times, in {work.names(use.flushers)}",
        evidence,
        advice,
    )


def _small_cache(use: FileUse, context: Context) -> _Words:
    files, evidence = context.runtime.work.files, []
    if use.missing and (latency := use.missing[0].latency):
        evidence.append(
            f"A typical {use.missing[0].name} takes {units.duration(latency.median_ns)}, and the "
            f"quickest {units.duration(latency.min_ns)}: most have to decrypt a block first."
        )
    if (flushes := use.counts["flush"]) >= context.min_calls:
        evidence.append(f"To make room, {work.names(use.flushers)} flushed it {flushes:,} times.")
    if (reads := use.counts["read"]) >= context.min_calls:
        evidence.append(f"It read {reads:,} blocks from the host.")
    elif len(evidence) < 2:
        evidence.append("This SDK reads and decrypts a block without an ocall.")
    return _Words(
        f"Give the protected file a larger cache in {files.open_with_cache}",
        f"The protected file's cache is {'' if use.is_certain else 'probably '}too small",
        evidence[: 3 if use.is_certain else 2],
        (_enlarge(context), Advice("reorder", "Read and write in the order of the file.")),
        Change(
            f"{files.open}(path, mode, &key);",
            f"{files.open_with_cache}(path, mode, &key, cache_bytes);",
        ),
    )
