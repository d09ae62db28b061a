"""What can be worked out from a tree: scopes, control flow, registers, and what code needs."""
