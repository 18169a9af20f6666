"""Everything between a config and a directory of results."""
