"""The weights that ship with edge. `models/README.md` is their model card."""
