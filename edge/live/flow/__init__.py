"""Flow control: what happens when a process cannot keep up. A live run drops, and `--fast` waits."""
