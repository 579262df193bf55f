"""Devices in software, with the faults that real ones have."""
