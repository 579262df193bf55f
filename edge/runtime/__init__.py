"""The live processes: sockets, stage runner, supervisor, control and the subscriber client."""
