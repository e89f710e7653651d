"""Arithmetic only: arrays in, arrays and status codes out."""
