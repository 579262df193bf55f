"""Cameras, files, the IMU and the LEDs."""
