"""EPC paging and the working set."""
