"""For other programs: subscribe, mark and keys. It loads only pyzmq and msgpack."""
