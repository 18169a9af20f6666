"""Large-neighbourhood search: take a few related tasks out of a plan, and put each back.

Its work is scalar and full of branches, which XLA runs slowly. So Numba compiles it, for the CPU.
"""
