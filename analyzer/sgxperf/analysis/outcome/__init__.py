"""Did it work? Crashes, failed calls, and what each thread was in when the trace ended."""
