"""The kinds of library work that a profile is added up by, and what can be done about each."""

from typing import NamedTuple

from sgxperf.rulekit.finding import Advice
from sgxperf.runtimes.work import Activity


class Kind(NamedTuple):
    noun: str
    title: str
    advice: Advice


LIBRARY_WORK: dict[Activity, Kind] = {
    "cryptography": Kind(
        "cryptography",
        "Encrypt or hash faster",
        Advice(
            "replace",
            "Most of it is work on the data, so keeping keys gains little. Process fewer bytes, or "
            "use a library that works on several blocks at once with the processor's AES and SHA "
            "instructions, as Intel's IPP and OpenSSL do.",
        ),
    ),
    "key-work": Kind(
        "cryptography",
        "Do less cryptography",
        Advice(
            "reuse",
            "Most of it is public-key operations, or setting up keys. Do fewer: keep sessions and "
            "derived keys for longer, or let one signature cover many items.",
            "Where each operation is needed, this is the price of the job.",
        ),
    ),
    "allocation": Kind(
        "allocating memory",
        "Allocate less often",
        Advice("reuse", "Reuse buffers, or take them from an arena that is freed at once."),
    ),
    "copying": Kind(
        "copying and clearing memory",
        "Copy less",
        Advice("shrink", "Work on the data in place, and clear only what is used."),
    ),
    "formatting": Kind(
        "converting numbers and text",
        "Format less text",
        Advice("shrink", "Pass binary values, and format only what is really shown."),
    ),
    "exceptions": Kind(
        "throwing exceptions",
        "Throw fewer exceptions",
        Advice("return", "Return a status for outcomes that are common."),
    ),
    "random": Kind(
        "drawing random numbers from the processor",
        "Draw fewer random numbers",
        Advice("reuse", "Seed a cryptographic generator once, and draw from that."),
    ),
    "cipher-delay": Kind(
        "the SDK's pause in each encryption",
        "Encrypt fewer bytes or fewer pieces",
        Advice(
            "batch",
            "It pauses in each call, and again every 16,000 bytes. Encrypt only what changed, keep "
            "results that repeat, and join small pieces; or use a cipher without the pause, such "
            "as OpenSSL's.",
            "The pause hides the key from an attacker who watches the processor's frequency, and "
            "another cipher gives that up.",
        ),
    ),
    "ordered-maps": Kind(
        "searching and changing ordered maps",
        "Use a cheaper container",
        Advice(
            "replace",
            "Each step compares keys and follows a pointer. Number the keys once and use an array, "
            "or use a hash table; and look each key up only once.",
        ),
    ),
    "hash-tables": Kind(
        "searching and changing hash tables",
        "Hash less",
        Advice(
            "replace",
            "Reserve the table's size beforehand, look each key up only once, and use an array "
            "where the keys can be numbered.",
        ),
    ),
    "strings": Kind(
        "building strings",
        "Build fewer strings",
        Advice("reuse", "Pass strings by reference, and append to one whose size is reserved."),
    ),
}
SPEED_UP = Advice(
    "optimise",
    "Make it faster, or keep its results. The boundary plays no part in this, so any profiler of "
    "the same code in an ordinary process will do.",
)
