"""Where each thread's time went, and whether threads found a slot."""
