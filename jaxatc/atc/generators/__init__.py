"""Scenarios that are drawn or made: the stages, ready ones, and windows of a recording."""
