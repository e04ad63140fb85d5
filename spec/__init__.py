"""The bundled operators and targets."""
