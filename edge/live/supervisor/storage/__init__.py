"""What the supervisor keeps safe: recordings and their markers, resting faces, and the rows of --out."""
