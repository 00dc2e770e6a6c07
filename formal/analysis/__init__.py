"""EM as a dynamical system in a model's symbols: its bound, map, fixed points and rate."""
