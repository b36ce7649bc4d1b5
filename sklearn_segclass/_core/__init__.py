"""What every layer shares: kernels, checks, saved state and safe writing."""
