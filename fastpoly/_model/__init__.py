"""A fitted batch, and everything that can be asked of it."""
