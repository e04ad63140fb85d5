"""Does this operator call, or this model, fit this AI chip?"""
