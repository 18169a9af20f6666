"""What everything else builds on: `Env`, the actor-critic, playing, keys, settings and errors."""
