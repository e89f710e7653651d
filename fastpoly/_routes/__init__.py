"""The drivers: which kernels a batch takes, and what happens to series that they hand back."""
