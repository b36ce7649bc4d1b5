"""Masks, strokes and class tables, and the rules by which they are read."""
