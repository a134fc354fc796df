"""Scripts that build the data which kmeld ships. They need npm; run them from the repository."""
