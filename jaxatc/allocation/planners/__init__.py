"""Whole plans: from a policy, a rule, a search or a solver."""
