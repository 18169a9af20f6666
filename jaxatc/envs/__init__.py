"""The environments, a folder each."""
