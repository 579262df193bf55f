"""The Razor IMU: its serial port, its lines and its orientation."""
