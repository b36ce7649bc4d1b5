"""Labelling each pixel."""
