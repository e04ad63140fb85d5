"""The back ends. Each turns lowered targets into files, by path within the output."""
