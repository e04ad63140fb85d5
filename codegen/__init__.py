"""The spec compiler: parse, resolve, lower, emit."""
