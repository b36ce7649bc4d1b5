"""Small neural networks in NumPy and Numba. They know nothing of segmentation."""
