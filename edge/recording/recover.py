"""Copies what is sound in a cut or damaged recording to a new, indexed one."""

from pathlib import Path

from edge.recording import topics
from edge.recording.reader import Recording
from edge.recording.writer import RecordingWriter


def recover(recording: Recording, path: Path) -> int:
    """The number of messages saved."""
    count = 0
    writer = RecordingWriter(path, recording.header)
    try:
        with writer:
            for entry in recording.entries():
                if topics.is_replayed(entry.topic):
                    writer.write(entry.message, entry.time)
                else:
                    writer.write_json(entry.topic, entry.time, entry.message)
                count += 1
    except BaseException:
        for part in writer.paths:
            part.unlink()  # half a copy would pass for all that could be saved
        raise
    return count
