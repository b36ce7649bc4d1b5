"""The learned merger: its boundary network, its evidence and its criterion."""
