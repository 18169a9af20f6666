"""bluesky-gym's sector task under Stable-Baselines3's PPO, both with their defaults."""

from collections.abc import Callable

import bluesky
import bluesky_gym
import gymnasium
import stable_baselines3
from protocol import serve
from start_bluesky import start


def make_work() -> Callable[[], int]:
    start()
    bluesky.init = lambda **_: None  # the task would start it again, in the user's home folder
    bluesky_gym.register_envs()
    model = stable_baselines3.PPO(
        "MultiInputPolicy", gymnasium.make("SectorCREnv-v0"), device="cpu"
    )

    def one_update() -> int:
        model.learn(model.n_steps, reset_num_timesteps=False)
        return model.n_steps

    return one_update


serve(make_work)
