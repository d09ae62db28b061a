"""Contexts, the order of work and the release of resources. See docs/architecture.md's glossary."""
