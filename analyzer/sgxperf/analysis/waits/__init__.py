"""What the user waits for: the critical path through the threads, without idle time."""
