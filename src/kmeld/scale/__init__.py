"""Files that do not fit in memory, or on one machine, as blocks of rows."""
