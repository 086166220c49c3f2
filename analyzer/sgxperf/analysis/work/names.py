"""Recognises work by the names that the standard libraries, common ones and programs give it."""

import re

from sgxperf.analysis.streaming.roles import words_of
from sgxperf.runtimes.runtime import Runtime
from sgxperf.runtimes.work import Activity

_CRYPTOGRAPHY = r"""
    (EVP|BN|bn|RSA|EC|ECDSA|ECDH|ecp|AES|aesni|HMAC|SHA\d+|X25519|ED25519)_\w+
  | mbedtls_(aes|gcm|ccm|cipher|chacha\w*|md|sha\d+|mpi|rsa|pk|ec\w+)_\w+
  | wc_(Aes|Sha|Rsa|ecc_|Hmac)\w* | ring::.+"""
_COMMON: dict[Activity, re.Pattern[str]] = {
    "copying": re.compile(r"(__)?mem(cpy|move|set)(_s|_chk)?|bzero"),
    "allocation": re.compile(
        r"(m|c|re)alloc|free|(posix_)?memalign|aligned_alloc|operator\s(new|delete)\b.*"
    ),
    "spin-lock": re.compile(
        r"(?i)(\w+::)*\w*spin_?(lock|mutex)(_?(lock|acquire)|::(lock|acquire))?"
    ),
    "sleeping-lock": re.compile(r"pthread_((mutex|cond|rwlock)_\w+|create|join)"),
    "cryptography": re.compile(_CRYPTOGRAPHY, re.VERBOSE),
    "formatting": re.compile(r"(__)?v?(sn?|as)printf(_s|_chk)?|__vfprintf|strto(l?d|f)"),
    "exceptions": re.compile(r"__cxa_(re)?throw|_Unwind_\w+"),
}

_SETTING_UP = {"init", "initialize", "initialise", "setup", "unseal", "setkey", "keygen"}
_GETTING = {"load", "read", "fetch", "parse", "import", "reload"}
_KEPT_THINGS = {"config", "configuration", "settings", "cert", "certificate", "policy", "model"}
_KEPT_THINGS |= {"credentials", "license", "sealed"}
# A store gets, reads and sets keys as its job, so only these verbs speak of a cipher's key.
_MAKING_A_KEY = {"load", "import", "derive", "expand", "expansion", "schedule", "generate"}
_OPENING = {"open", "fopen", "openat", "opendir", "dlopen", "connect"}
_CLOSING = {"close", "fclose", "closedir", "dlclose", "disconnect"}


def activity_of(name: str, runtime: Runtime) -> Activity | None:
    patterns = (*runtime.work.activities.items(), *_COMMON.items())
    return next((activity for activity, pattern in patterns if pattern.fullmatch(name)), None)


def sets_up(name: str) -> bool:
    """Whether it prepares something that could be kept, going by its name."""
    words = set(words_of(name))
    makes_a_key = bool(words & {"key", "keys"} and words & _MAKING_A_KEY)
    return bool(makes_a_key or words & _SETTING_UP or (words & _GETTING and words & _KEPT_THINGS))


def opens(name: str) -> bool:
    return not _OPENING.isdisjoint(words_of(name))


def closes(name: str) -> bool:
    return not _CLOSING.isdisjoint(words_of(name))
