from jaxatc.envs import atc

__all__ = ["atc"]
