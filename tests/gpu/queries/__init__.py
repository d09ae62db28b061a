"""Asks the raw layer, the checked layer and cuda-bindings the same questions."""
