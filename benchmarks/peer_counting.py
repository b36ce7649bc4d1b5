"""What a user would script in place of ``segclass count``: ``IMAGES OUT``."""

import csv
import sys
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage import feature, filters, measure, segmentation

MEASURES = "centroid", "area", "perimeter", "axis_major_length", "intensity_mean"

images, out = map(Path, sys.argv[1:])
out.mkdir(exist_ok=True)
with open(out / "objects.csv", "w", newline="") as file:
    for path in sorted(images.iterdir()):
        image = np.asarray(Image.open(path))
        smooth = filters.gaussian(image)
        mask = smooth > filters.threshold_otsu(smooth)
        depth = ndimage.distance_transform_edt(mask)
        peaks = np.zeros(mask.shape, bool)
        peaks[*feature.peak_local_max(depth, 10, exclude_border=False).T] = True
        objects = segmentation.watershed(-depth, ndimage.label(peaks)[0], mask=mask)
        Image.fromarray(objects.astype(np.uint16)).save(out / path.name)
        table = measure.regionprops_table(objects, image, MEASURES)
        csv.writer(file).writerows(zip(*table.values(), strict=True))
