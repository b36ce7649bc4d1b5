"""Hue arithmetic, CIELab, the CMC colour difference, and quantisation by it."""

from sklearn_segclass.color._cmc import delta_e_cmc
from sklearn_segclass.color._hue import hue_distance
from sklearn_segclass.color._lab import lab_to_rgb, rgb_to_lab
from sklearn_segclass.color._quantizer import CMCQuantizer

__all__ = ["CMCQuantizer", "delta_e_cmc", "hue_distance", "lab_to_rgb", "rgb_to_lab"]
