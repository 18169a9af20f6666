"""Multi-robot task allocation. `rules.py` has the timing, and `env.py` the episode."""
