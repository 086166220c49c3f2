"""What happened when: the data of plots and timelines."""
