"""Benchmarks: how much work this machine does in a second."""
