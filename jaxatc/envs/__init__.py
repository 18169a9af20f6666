"""The environments, a folder each."""

from jaxatc.envs import atc

__all__ = ["atc"]
