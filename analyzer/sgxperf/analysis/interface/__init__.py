"""What each enclave file declares, and how the run used it."""
