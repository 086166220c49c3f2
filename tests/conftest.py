"""What holds for the whole suite."""

import signal

# A background job ignores these, and so would every program that a test ends with one of them.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)
signal.signal(signal.SIGQUIT, signal.SIG_DFL)
