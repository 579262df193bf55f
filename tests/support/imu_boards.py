"""What each Razor firmware would print for a head whose true angles are known."""

import numpy as np
from scipy.spatial.transform import Rotation

from edge.capture.imu.lines import Parser
from edge.capture.imu.orientation import Orientation
from edge.face.pose import rotation

EXAMPLES = {
    "factory": "$3,-8,251,-20,14,2,110,-95,310#",
    "razor-ahrs": "#YPR=-103.40,2.70,4.75",
    "ros": "#YPRAG=12.50,-3.10,0.80,13.8,3.6,255.1,0.01,0.00,-0.02",
    "m0": "51230, 0.01, -0.02, 1.00, 0.12, -0.30, 0.06, 21.5, -8.1, 40.2",
    "artemis": "01/01/2000,00:03:10.20,-4.10,12.50,998.00,0.50,-1.20,0.30,-20.10,5.40,41.00,30.50,10.01,",
}
RATES = {"factory": 40, "razor-ahrs": 50, "ros": 50, "m0": 100, "m0-quaternion": 100, "artemis": 10}
# Columns: the image's axes in a world (north, west, up) where the wearer faces north and the camera south.
_IMAGE_TO_WORLD = np.array([[0, 0, -1], [1, 0, 0], [0, -1, 0]])


def head(seconds):
    """Yaw, pitch and roll: at rest for 2 s, then 6 s of turning at up to 125 degrees a second, and so on."""
    moving = max(seconds % 8 - 2, 0)
    return (
        np.array([40, 25, 20]) * np.sin(2 * np.pi * moving / np.array([2, 3, 6])) * np.sin(np.pi * moving / 6)
    )


def lines(firmware, duration, mount=(0, 0, 0), heading=170, motion=head, bias=(-1.4, 1.0, 0.8)):
    """Each line with its time. `mount` turns a board (z up) on the helmet, by yaw, pitch and roll."""
    times = np.arange(0, duration, 1 / RATES[firmware])

    def attitudes(times):
        turns = np.array([rotation(*motion(seconds)) for seconds in times])
        turned = Rotation.from_matrix(_IMAGE_TO_WORLD @ turns @ _IMAGE_TO_WORLD.T)
        return Rotation.from_euler("z", heading, True) * turned * Rotation.from_euler("ZYX", mount, True)

    now, soon = attitudes(times), attitudes(times + 1e-4)
    noise = np.random.default_rng(0).normal(size=(len(times), 2, 3))
    gyros = (now.inv() * soon).as_rotvec(degrees=True) / 1e-4 + bias + 0.2 * noise[:, 0]
    accels = now.inv().apply([0, 0, 1]) + 0.01 * noise[:, 1]
    flip = Rotation.from_euler("x", 180, True)  # The boards that send angles count y to the right and z down.
    quaternions, angles = np.roll(now.as_quat(), 1, axis=1), (flip * now * flip).as_euler("ZYX", True)
    for seconds, *sensed in zip(times, accels, gyros, quaternions, angles, strict=True):
        yield seconds, _line(firmware, seconds, *sensed)


def follow(firmware, stream, forward="x", rest=None):
    """The time and angles of each line that gives some."""
    parser, orientation = Parser(), Orientation(forward, rest)
    poses = [(at, orientation.step(parser.parse(line), 1 / RATES[firmware])) for at, line in stream]
    return [(at, pose) for at, pose in poses if pose]


def _line(firmware, seconds, accel, gyro, quaternion, euler):
    def joined(values, separator=",", decimals=2):
        return separator.join(f"{value:.{decimals}f}" for value in values)

    if firmware == "factory":
        return f"${joined([*accel * 256, *gyro * 14.375], decimals=0)},110,-95,310#"
    if firmware.startswith("m0"):
        line = f"{round(seconds * 1000)}, {joined([*accel, *gyro, 21.5, -8.1, 40.2], ', ')}"
        return line if firmware == "m0" else f"{line}, {joined(quaternion, ', ', 4)}"
    if firmware == "artemis":
        clock = f"00:{int(seconds // 60):02}:{seconds % 60:05.2f}"
        return f"01/01/2000,{clock},{joined([*accel * 1000, *gyro, -20.1, 5.4, 41, 30.5, 10])},"
    angles = joined(euler)
    return f"#YPR={angles}" if firmware == "razor-ahrs" else f"#YPRAG={angles},13.8,3.6,255.1,0.01,0.00,-0.02"
