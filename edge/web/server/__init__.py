"""What every page shares: serving, the token, scripts and styles."""
