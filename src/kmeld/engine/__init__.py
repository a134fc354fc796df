"""k-means on arrays: starts, the iteration and the search for better optima."""
