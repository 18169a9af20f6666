"""Allocation policies on instances, from a file or from the generator."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from jaxatc.envs.allocation import ORDERS, AllocationConfig, AllocationEnv
from jaxatc.envs.allocation.config import Order
from jaxatc.envs.allocation.generator import generate
from jaxatc.errors import InputError
from jaxatc.formats.instances import NamedInstance, unpadded
from jaxatc.keys import Purpose, derive_key
from jaxatc.networks.allocation import order_of
from jaxatc.planning.planner import Planned, Planner, PlanningConfig
from jaxatc.ppo import as_policy
from jaxatc.runs.problems import ALLOCATION
from jaxatc.types import Policy, PyTree, take
