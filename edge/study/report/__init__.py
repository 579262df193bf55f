"""What every kind of `edge evaluate` writes: tables and figures, as HTML, JSON and CSV."""
