"""Plans as pages, pictures and tables."""
