"""How this user can get by with fewer calls of one function. The paper's rules share it."""

from collections.abc import Sequence
from dataclasses import replace

from sgxperf import units
from sgxperf.analysis.calls.result import CallStats
from sgxperf.analysis.streaming.roles import words_of
from sgxperf.rulekit import code_changes
from sgxperf.rulekit.context import Context
from sgxperf.rulekit.finding import Advice, Change
from sgxperf.rulekit.patterns import Remedy
from sgxperf.rulekit.purposes import Purposes
from sgxperf.runtimes.runtime import Role

GROWS_TRUSTED_CODE = "This grows the trusted code."
NEEDS_NO_HOST = f"That is only for work that needs no I/O. {GROWS_TRUSTED_CODE}"
LEAVES_THE_ENCLAVE = "This moves code and its data out of the enclave: check that none is secret."
INDEPENDENT = (
    "The calls must be independent: the trace cannot show whether one needs the last one's result."
)
SAME_INPUT = "That needs the same input each time. A key that has to be fresh must stay."
MOSTLY_DROPPED = "That needs most of the messages to be unwanted."
# The verdict gives these caveats with the saving, which depends on them.
CONDITIONS: dict[str | None, str] = {
    INDEPENDENT: "the calls are independent",
    SAME_INPUT: "its result may be reused",
    MOSTLY_DROPPED: "most of them are unwanted",
}
# Merging or batching these makes little sense; getting rid of them does.
BETTER_REMOVED: tuple[Role, ...] = ("allocation", "clock", "identity")

HOST_HAS_THE_TIME = "The host controls the time either way."
BUFFER = Advice(
    "batch",
    "Collect the output in a buffer inside the enclave, and pass it on when the buffer is full or "
    "someone waits for it.",
    "What is still buffered is lost in a crash, and an error shows late.",
)
_SILENCE = Advice("avoid", "If it is debugging output, remove it: the host can read it all.")
_READ_AHEAD = Advice(
    "batch",
    "Read ahead: ask for a large block, and serve the small reads from a buffer in the enclave.",
    "That needs reads that follow each other in one stream, and data that is there already.",
)
_POOL = Advice(
    "pool", "Keep a pool of host memory, and make the allocation ocall only when that runs out."
)
_CLOCK = Advice(
    "avoid",
    "Time many rounds at once. Pass the time in with the ecall if one reading will do, or read it "
    "from host memory that a timer updates.",
    HOST_HAS_THE_TIME,
)
_AROUND_THE_LOOP = Advice(
    "batch",
    "Start the stopwatch before the loop, stop it afterwards, and divide. Or remove it, and "
    "profile with `sgxperf record --stacks`.",
)
_REMEMBER = Advice(
    "duplicate",
    "The answer hardly ever changes: ask once, and keep a copy inside the enclave.",
    "Ask again if the host changes it.",
)
_ASK_LESS = Advice(
    "batch",
    "If it reads a clock, time many rounds at once. If its answer stays the same, keep a copy. If "
    "it hands out items, fetch many in one call.",
)
_LESS_IO = Advice(
    "avoid",
    "Only the host can do this, so ask less often: keep files and connections open, remember "
    "answers, and let one call serve several operations.",
    "The trace cannot show which of the calls are needed.",
)
# A system call that moves no more than this costs about the same as an empty one.
_SMALL_BYTES = 1024
_QUICK_NS = 10_000
_DROPPED_NS = 300  # less than any system call that writes
_LEVELS = {"level", "loglevel", "lvl", "severity", "verbosity"}


def fewer(call: CallStats, context: Context) -> Remedy:
    """For a call that is made again and again."""
    return (
        special(call, context)
        or _for_a_log(call)
        or _for_io(call, context)
        or batching(call, context)
    )


def special(call: CallStats, context: Context) -> Remedy | None:
    """For the calls that must not be moved or batched, wherever they lie."""
    purposes = Purposes.of(context)
    if call.id in purposes.entered:
        text = "Put several requests into one message to the other enclave."
        advice = Advice("batch", text, INDEPENDENT)
        reason = elsewhere([call], context)
        return Remedy(f"Send fewer messages through {call.name}", (advice,), reason, is_sure=False)
    if purposes.is_entered_from_afar(call):
        advice = Advice("keep", "Only fewer messages from the calling enclave make fewer of these.")
        reason = f"{call.name} runs in another enclave than the code that asks for it."
        return Remedy(f"Leave {call.name} in its enclave", (advice,), reason, is_idle=True)
    if pair := purposes.bracket(call):
        return widening(*pair, context)
    if call.role == "identity":
        change = code_changes.remembered(call)
        title = f"Remember the answer of {call.name}"
        calls = f"{call.count:,} calls of {call.name}"
        diagnosis = f"The enclave keeps asking for what hardly changes: {calls}."
        each_ns = typical_ns(call)
        return Remedy(
            title, (_REMEMBER,), change=change, saves_each_ns=each_ns, diagnosis=diagnosis
        )
    if call.id in context.sdk_ids and call.role not in BETTER_REMOVED:
        return _for_sdks_call(call, context)
    return None


def _for_sdks_call(call: CallStats, context: Context) -> Remedy:
    known, io = context.runtime.library_ocalls.get(call.name), Purposes.of(context).io(call)
    is_io = io in ("read", "write") or known
    remedy = _for_io(call, context) if is_io and call.role != "protected-file" else None
    remedy = remedy or causing_fewer([call], context)
    if not known:
        return remedy
    first, *others = remedy.advice
    advice = replace(first, text=known.remedy or first.text), *others
    return replace(remedy, advice=advice, reason=origin_of(call, context))


def origin_of(call: CallStats, context: Context) -> str | None:
    """A sentence, for an ocall that the SDK makes on behalf of the user's code."""
    known = context.runtime.library_ocalls.get(call.name)
    return f"{call.name} comes from {known.made_by}." if known else None


def batching(call: CallStats, context: Context) -> Remedy:
    if call.role == "allocation":
        return Remedy(f"Keep a pool of host memory in place of {call.name}", (_POOL,))
    if call.role == "clock":
        title = f"Read the clock less often with {call.name}"
        diagnosis = (
            f"Reading the clock is the cost: {call.name} leaves the enclave {call.count:,} times."
        )
        return Remedy(title, (_CLOCK,), saves_each_ns=typical_ns(call), diagnosis=diagnosis)
    if _only_answers(call):
        return Remedy(f"Ask {call.name} less often", (_ASK_LESS,), "It takes no input.")
    text = "Pass many items in one call."
    if call.kind == "ocall" and (buffer := context.runtime.ocall_buffer):
        text += f" Over {units.size(buffer.size_bytes)} of arguments, a call takes two more exits."
    advice = Advice("batch", text, INDEPENDENT)
    return Remedy(f"Batch the calls of {call.name}", (advice,), change=code_changes.batched(call))


def _only_answers(call: CallStats) -> bool:
    """Such an ocall has no items to pass, and a batch of readings of a clock is of no use."""
    if call.kind == "ecall" or not (declaration := call.declaration):
        return False
    if any(parameter.attributes.direction != "out" for parameter in declaration.parameters):
        return False
    return bool(declaration.parameters) or not declaration.return_type.is_void


def causing_fewer(calls: Sequence[CallStats], context: Context) -> Remedy:
    title = f"Cause fewer calls of {units.listed([call.name for call in calls])}"
    if any(call.role == "protected-file" for call in calls):
        text = (
            "These are the SDK's protected files: keep them open, call "
            f"{context.runtime.terms.flush_file} less often, and read and write them in order, so "
            "that their cache serves more of the work."
        )
        return Remedy(title, (Advice("avoid", text, "What is not flushed is lost in a crash."),))
    text = "These calls come with the SDK and cannot be changed: use what makes them less often."
    return Remedy(title, (Advice("avoid", text),), is_sure=False)


def widening(opening: CallStats, closing: CallStats, context: Context) -> Remedy:
    both, change = f"{opening.name} and {closing.name}", code_changes.widened(opening, closing)
    if not Purposes.of(context).is_stopwatch(opening):
        text = "Do many rounds between one pair of them."
        advice = Advice("batch", text, "Whatever they hold or delimit then lasts longer.")
        reason = "They enclose work of the enclave, so they cannot be merged."
        return Remedy(f"Call {both} once for many rounds", (advice,), reason, change)
    return Remedy(
        f"Time many rounds at once with {both}",
        (_AROUND_THE_LOOP,),
        "Each reading includes a transition, so the times that it gives are too long.",
        change,
        saves_each_ns=typical_ns(opening),
        diagnosis=f"The stopwatch is the cost: {both} leave the enclave in each of "
        f"{opening.count:,} rounds.",
    )


def elsewhere(ocalls: Sequence[CallStats], context: Context) -> str:
    entered = Purposes.of(context).entered
    ecalls = list(dict.fromkeys(ecall.name for ocall in ocalls for ecall in entered[ocall.id]))
    runs, it = ("runs", "it") if len(ecalls) == 1 else ("run", "they")
    through = units.listed([ocall.name for ocall in ocalls], 2)
    return (
        f"{units.listed(ecalls, 2)} {runs} in another enclave, reached through {through}, so {it} "
        "cannot be hoisted or duplicated."
    )


def moving_the_caller(calls: Sequence[CallStats], context: Context) -> tuple[Advice, ...]:
    """Nothing where that would take work to another enclave, or the enclave's I/O to the host."""
    purposes = Purposes.of(context)
    if any(
        purposes.io(call) or call.role != "ordinary" or special(call, context) for call in calls
    ):
        return ()
    if calls[0].kind == "ecall":
        return (Advice("move", "Move the calling code into the enclave.", GROWS_TRUSTED_CODE),)
    return (Advice("move", "Move the calling code out of the enclave.", LEAVES_THE_ENCLAVE),)


def typical_ns(call: CallStats) -> float:
    return min(call.latency.median_ns, call.latency.mean_ns) if call.latency else 0


def _for_a_log(call: CallStats) -> Remedy | None:
    """An ocall that takes a text and its level, and is so quick that the host may drop the text."""
    parameters = call.declaration.parameters if call.declaration and call.kind == "ocall" else ()
    level = next((p.name for p in parameters if _LEVELS.intersection(words_of(p.name))), None)
    if not (level and any(p.attributes.string for p in parameters)):
        return None
    if typical_ns(call) >= _DROPPED_NS:
        return None
    text = f"Test {level} in the enclave, before the message is formatted."
    advice = Advice("avoid", text, MOSTLY_DROPPED), BUFFER
    change = Change(
        f"{call.name}({level}, ...);", f"if (is_wanted({level})) {call.name}({level}, ...);"
    )
    return Remedy(f"Filter the messages of {call.name} in the enclave", advice, change=change)


def _for_io(call: CallStats, context: Context) -> Remedy | None:
    io = Purposes.of(context).io(call)
    if io in ("seek", "other"):
        # Where it waits, that is the problem and not its transitions.
        title, waits = f"Make fewer calls of {call.name}", Purposes.of(context).waits(call)
        return Remedy(title, (_LESS_IO,), is_sure=False, is_idle=waits)
    if io not in ("read", "write"):
        return None
    each_ns, diagnosis = _system_call_ns(call, context), None
    if each_ns:
        diagnosis = (
            f"The enclave {io}s in small pieces: each of {call.count:,} calls of {call.name} pays "
            "for a transition, and for a call on the host."
        )
    if io == "read":
        title, advice = f"Read ahead with {call.name}", _READ_AHEAD
        change = code_changes.read_ahead(call)
    else:
        title, advice = f"Buffer the output of {call.name}", BUFFER
        change = code_changes.buffered(call)
    also = (_SILENCE,) if call.role == "print" else ()
    return Remedy(title, (advice, *also), change=change, saves_each_ns=each_ns, diagnosis=diagnosis)


def _system_call_ns(call: CallStats, context: Context) -> float:
    """What a read or write costs whatever its size. Only small and quick ones show that."""
    sizes = context.analysis.costs.sizes.get(call.id)
    is_small = sizes and sizes.mean_bytes is not None and sizes.mean_bytes <= _SMALL_BYTES
    return typical_ns(call) if is_small and typical_ns(call) < _QUICK_NS else 0
