"""How the protocol's checks judge takes whose motion is known: those that `edge simulate` wrote."""

import argparse
from collections import Counter
from pathlib import Path

import edge
from edge.messages import ImuSample
from edge.recording.reader import Recording
from edge.settings import MOTIONS
from edge.web.protocol.checks import check_take
from edge.web.protocol.script import Schedule

REST_SHARE = 0.12  # of a simulated take, at each end


def verdicts(path):
    recording = Recording(path)
    take, found = recording.header.take, list(edge.analyze(path))
    rows = {name: [row for row in found if row["camera"] == name] for name in recording.header.cameras}
    imu = [message for message in recording.messages() if isinstance(message, ImuSample)]
    start, end = found[0]["time"], found[-1]["time"]
    timeline = Schedule(start, start, start + REST_SHARE * (end - start), take.start, take.end, end)
    for source, samples in (("IMU", imu), ("camera", [])):
        for asked in MOTIONS:
            face, movement, helmet = check_take(rows, samples, asked, timeline)
            which = "the right" if asked == take.motion else "a wrong"
            yield f"Movement by the {source}, {which} one", movement.passed
    yield "Face", face.passed
    yield "Helmet", helmet.passed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("takes", type=Path, nargs="+", help="recordings from `edge simulate`")
    counts = Counter(verdict for path in parser.parse_args().takes for verdict in verdicts(path))
    for name in sorted({name for name, _ in counts}):
        total = sum(count for (other, _), count in counts.items() if other == name)
        print(f"{name}: {counts[name, True]} of {total} pass")


if __name__ == "__main__":
    main()
