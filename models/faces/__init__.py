"""The training pictures: real, simulated and augmented."""
