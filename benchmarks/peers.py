"""Other libraries' ways to do our jobs, at the settings that serve them best."""

import cv2
import numpy as np
from pyclustering.cluster.kmedians import kmedians
from pyclustering.utils.metric import distance_metric, type_metric
from scipy import ndimage
from skimage import feature, future, graph, segmentation
from skimage.color import rgb2hsv
from sklearn.ensemble import RandomForestClassifier

cv2.setNumThreads(1)


def opencv_graph(image):
    segmenter = cv2.ximgproc.segmentation.createGraphSegmentation(0.8, 600, 500)
    return segmenter.processImage(image)


def opencv_hfs(image):
    segmenter = cv2.hfs.HfsSegment.create(*image.shape[:2], 0.08, 100, 0.5, 200)
    return segmenter.performSegmentCpu(np.ascontiguousarray(image[..., ::-1]), False)


def felzenszwalb(image, scale=600):
    return segmentation.felzenszwalb(image, scale, 0.8, 500)


def hsv_and_hog(image):
    return feature.hog(rgb2hsv(image)[..., 2], 9, (6, 6), (1, 1))


def merge_by_mean_color(image, labels, threshold=60):
    def join(rag, source, target):
        kept, gone = rag.nodes[target], rag.nodes[source]
        for key in ("total color", "pixel count"):
            kept[key] += gone[key]
        kept["mean color"] = kept["total color"] / kept["pixel count"]

    def weigh(rag, source, target, neighbour):
        colors = (rag.nodes[node]["mean color"] for node in (target, neighbour))
        return {"weight": np.linalg.norm(np.subtract(*colors))}

    rag = graph.rag_mean_color(image, labels)
    return graph.merge_hierarchical(labels, rag, threshold, False, True, join, weigh)


def watershed_objects(mask):
    """scikit-image's recipe for touching objects."""
    depth = ndimage.distance_transform_edt(mask)
    peaks = np.zeros(mask.shape, bool)
    peaks[*feature.peak_local_max(depth, 5, exclude_border=False).T] = True
    return segmentation.watershed(-depth, ndimage.label(peaks)[0], mask=mask)


def k_medians(rows, start, max_iter):
    """Run pyclustering's compiled core, on lists, which is what it takes."""
    manhattan = distance_metric(type_metric.MANHATTAN)
    model = kmedians(rows, start, ccore=True, metric=manhattan, itermax=max_iter)
    return np.array(model.process().get_medians())


class PixelForest:
    """scikit-image's trainable segmentation. Masks are 0..n-1, with 255 unlabelled."""

    def __init__(self, max_depth=10, pixels_per_image=None):
        self.forest = RandomForestClassifier(50, max_depth=max_depth, random_state=0)
        self.pixels_per_image = pixels_per_image

    @staticmethod
    def features(image):
        return feature.multiscale_basic_features(
            image, sigma_min=1, sigma_max=16, channel_axis=-1, workers=1
        )

    def fit(self, images, masks):
        rng, rows, classes = np.random.default_rng(0), [], []
        for image, mask in zip(images, masks, strict=True):
            chosen = rng.permutation(np.argwhere(mask != 255))[
                : self.pixels_per_image
            ].T
            rows.append(self.features(image)[*chosen])
            classes.append(mask[*chosen] + 1)
        future.fit_segmenter(np.concatenate(classes), np.concatenate(rows), self.forest)
        return self

    def predict(self, images):
        return [
            future.predict_segmenter(self.features(x), self.forest) - 1 for x in images
        ]
