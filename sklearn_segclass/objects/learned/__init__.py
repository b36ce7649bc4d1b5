"""The object segmenter: its network, how that is applied, and how it is adapted."""
