"""A short adapter for each source of reports. Each gives a table with known column names."""
