"""Principal components of a table of samples and variables. An `axis` is 0 for its rows and 1 for its columns."""
