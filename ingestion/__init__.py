"""From bytes to typed rows to verdicts to `input-files`. Every way in shares one typing, verdict and landing."""
