"""The columns of a row that the pages show."""

from collections.abc import Sequence

from edge.rows.columns import IMU, POSE, classes_in
from edge.settings import ACTIONS


def measures_in(columns: Sequence[str]) -> dict[str, list[str]]:
    """The measures of rows with these columns, grouped by chart. An older result has no actions."""
    groups = {"actions": ("intensity", *ACTIONS), "pose": POSE, "imu": IMU}
    present = {group: [name for name in names if name in columns] for group, names in groups.items()}
    return {"classes": list(classes_in(columns)), **present}
