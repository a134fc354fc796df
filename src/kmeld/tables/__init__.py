"""Reading users' data, preparing it for the engine, and writing it back."""
