"""The commands, which put the stages together."""
