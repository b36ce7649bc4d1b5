"""Model files, which run no code and open in every later release."""

from sklearn_segclass.persistence._archive import (
    FORMAT_VERSION,
    MAX_UNPACKED_BYTES,
    load_model,
    save_model,
)

__all__ = ["FORMAT_VERSION", "MAX_UNPACKED_BYTES", "load_model", "save_model"]
