"""JSON, with every key written out: the keys are public, and the fields behind them are not."""
