"""Labelled takes, from labels CSVs, recordings and SNaP-2DFe."""
