"""Windows, tiles, and kernels on planes and label maps. They know no files."""
