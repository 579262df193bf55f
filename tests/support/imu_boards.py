"""A head that moves in a known way, and the simulated boards' lines for it."""

from dataclasses import replace

import numpy as np

from edge.capture.imu.lines import Parser
from edge.capture.imu.orientation import Orientation
from edge.simulation.devices.boards import BOARDS, board_lines

EXAMPLES = {
    "factory": "$3,-8,251,-20,14,2,110,-95,310#",
    "razor-ahrs": "#YPR=-103.40,2.70,4.75",
    "ros": "#YPRAG=12.50,-3.10,0.80,13.8,3.6,255.1,0.01,0.00,-0.02",
    "m0": "51230, 0.01, -0.02, 1.00, 0.12, -0.30, 0.06, 21.5, -8.1, 40.2",
    "artemis": "01/01/2000,00:03:10.20,-4.10,12.50,998.00,0.50,-1.20,0.30,-20.10,5.40,41.00,30.50,10.01,",
}
# In place of a real board's flaws, for tests of the geometry.
FINE_SENSORS = {"noise": 0.2, "bias": (-1.4, 1.0, 0.8), "offset": (0, 0, 0)}


def head(seconds):
    """Yaw, pitch and roll: at rest for 2 s, then 6 s of turning at up to 125 degrees a second, and so on."""
    moving = max(seconds % 8 - 2, 0)
    return (
        np.array([40, 25, 20]) * np.sin(2 * np.pi * moving / np.array([2, 3, 6])) * np.sin(np.pi * moving / 6)
    )


def lines(firmware, duration, mount=(0, 0, 0), heading=170, motion=head, seed=0, **flaws):
    """Each line with its time, from a board with its real flaws or else with the given ones."""
    return board_lines(replace(BOARDS[firmware], **flaws), motion, duration, mount, heading, seed)


def follow(firmware, stream, forward="x", rest=None):
    """The time and angles of each line that gives some."""
    parser, orientation = Parser(), Orientation(forward, rest)
    poses = [(at, orientation.step(parser.parse(line), 1 / BOARDS[firmware].rate)) for at, line in stream]
    return [(at, pose) for at, pose in poses if pose]
