"""Checks the types of a resolved spec and lowers it to the IR, in one pass.

Functions, groups and delegations are checked where they are used, with the types of
their arguments there, which is why checking and lowering go together.
"""
