"""Coalition task allocation. `rules.join` is the game; `env.AllocationEnv` wraps it."""
