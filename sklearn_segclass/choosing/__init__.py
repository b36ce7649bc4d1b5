"""Training whichever labeler or object segmenter suits the data."""

from sklearn_segclass.choosing._training import (
    METHODS,
    Trained,
    choose_and_train,
    train_labeler,
)

__all__ = ["METHODS", "Trained", "choose_and_train", "train_labeler"]
