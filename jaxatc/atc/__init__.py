"""En-route air-traffic control. `env.AtcEnv.step` is the table of contents."""
