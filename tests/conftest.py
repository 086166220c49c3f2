"""What holds for the whole suite."""

import gc
import signal

# At Python's usual 700, searching for garbage takes a third of the time of collecting the tests.
gc.set_threshold(50_000)

# A background job ignores these, and so would every program that a test ends with one of them.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)
signal.signal(signal.SIGQUIT, signal.SIG_DFL)
