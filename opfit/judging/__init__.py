"""Judges a captured graph with a target's validators, whichever reader made it."""

from .layers import judge_graph

__all__ = ["judge_graph"]
