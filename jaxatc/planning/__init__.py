"""Plans for given instances: the host's side of planning, with its clocks and its solver."""
