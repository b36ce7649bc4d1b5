"""Cutting one object out of a photo, from a box or from strokes."""

from sklearn_segclass.cutting._cut_out import cut_out

__all__ = ["cut_out"]
