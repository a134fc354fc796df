"""From a prepared data set to an answer, and what the answer means."""
