"""What a user would script in place of each command: ``TASK IMAGES MASKS OUT``."""

import pickle
import sys
from pathlib import Path

import cv2
import numpy as np

task, images, masks, out = sys.argv[1], *map(Path, sys.argv[2:])
paths = sorted(images.iterdir())
photos = map(cv2.imread, paths)
truths = (
    cv2.imread(masks / f"{path.stem}.png", cv2.IMREAD_GRAYSCALE) for path in paths
)
out.mkdir(exist_ok=True)
if task == "segment":
    cv2.setNumThreads(1)
    segmenter = cv2.ximgproc.segmentation.createGraphSegmentation(0.8, 600, 500)
    results = map(segmenter.processImage, photos)
else:
    from benchmarks.peers import PixelForest

    model_file = masks.with_name("forest.pickle")
    if task == "train":
        model_file.write_bytes(pickle.dumps(PixelForest(10, 500).fit(photos, truths)))
        sys.exit()
    results = pickle.loads(model_file.read_bytes()).predict(photos)
if task == "evaluate":
    print(np.mean([np.mean(a == b) for a, b in zip(results, truths, strict=True)]))
else:
    for path, labels in zip(paths, results, strict=True):
        cv2.imwrite(out / f"{path.stem}.png", labels.astype(np.uint16))
