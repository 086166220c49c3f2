"""A profiler for Intel SGX enclaves."""
