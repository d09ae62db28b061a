"""The objects: one module a concept, behind flat names in the package."""
