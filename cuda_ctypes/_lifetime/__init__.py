"""Contexts, and the one owner of order and release. docs/architecture.md has the invariants."""
