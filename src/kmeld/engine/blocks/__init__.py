"""k-means on rows that come in blocks, held on disk or by Dask's workers."""
