"""The error that a model check raises."""

from opfit_codegen.runtime.errors import OpfitError


class ModelError(OpfitError):
    """The model couldn't be judged. The message says why, and what to do."""
