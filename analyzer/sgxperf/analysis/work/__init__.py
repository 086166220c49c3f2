"""What the time inside an enclave goes to. Rules ask for these as a second look."""
