from . import metrics, plot
from .choosing import train_labeler
from .cluster import AdaptiveWard, L1KMeans, NeuralGas, VarianceSplitInit
from .color import CMCQuantizer, delta_e_cmc, hue_distance, lab_to_rgb, rgb_to_lab
from .cutting import cut_out
from .features import (
    FilterBank,
    HSVBlockFeatures,
    RegionFeatures,
    RegionPooler,
    RegionTable,
    RegionTransformer,
)
from .image import Cache, Segmentation
from .io import ImageFile, Joined, Polygons, read_image, read_mask, read_samples
from .labeling import (
    NeuralSegmentClassifier,
    OneVsAllSegmentClassifier,
    PixelLabeler,
    SegmentLabeler,
    spatial_folds,
)
from .objects import ObjectSegmenter, measure_objects, separate_objects
from .persistence import load_model, save_model
from .pipelines import (
    SCENE_CLASSES,
    label_scene,
    make_band_segmenter,
    make_block_labeler,
    make_color_segmenter,
    make_object_segmenter,
    make_pixel_labeler,
    make_region_segmenter,
    make_scene_labeler,
    segment,
    segment_objects,
)
from .results import write_polygons
from .segmentation import (
    BandRegionMerger,
    ColorBinSegmenter,
    ColorSegmenter,
    FisherRegionMerger,
    FunctionSegmenter,
    LearnedRegionMerger,
    RegionClusterer,
    Rescale,
    SpeckMerger,
    VectorMedianFilter,
)

__version__: str
__all__ = [
    "SCENE_CLASSES",
    "AdaptiveWard",
    "BandRegionMerger",
    "CMCQuantizer",
    "Cache",
    "ColorBinSegmenter",
    "ColorSegmenter",
    "FilterBank",
    "FisherRegionMerger",
    "FunctionSegmenter",
    "HSVBlockFeatures",
    "ImageFile",
    "Joined",
    "L1KMeans",
    "LearnedRegionMerger",
    "NeuralGas",
    "NeuralSegmentClassifier",
    "ObjectSegmenter",
    "OneVsAllSegmentClassifier",
    "PixelLabeler",
    "Polygons",
    "RegionClusterer",
    "RegionFeatures",
    "RegionPooler",
    "RegionTable",
    "RegionTransformer",
    "Rescale",
    "SegmentLabeler",
    "Segmentation",
    "SpeckMerger",
    "VarianceSplitInit",
    "VectorMedianFilter",
    "cut_out",
    "delta_e_cmc",
    "hue_distance",
    "lab_to_rgb",
    "label_scene",
    "load_model",
    "make_band_segmenter",
    "make_block_labeler",
    "make_color_segmenter",
    "make_object_segmenter",
    "make_pixel_labeler",
    "make_region_segmenter",
    "make_scene_labeler",
    "measure_objects",
    "metrics",
    "plot",
    "read_image",
    "read_mask",
    "read_samples",
    "rgb_to_lab",
    "save_model",
    "segment",
    "segment_objects",
    "separate_objects",
    "spatial_folds",
    "train_labeler",
    "write_polygons",
]  # fmt: skip
