"""Finds the edge cases of each rule."""
