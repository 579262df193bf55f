"""`none`: the face's box, resized."""

import numpy as np

from edge.messages import VIEW_SIZE, Crop, View
from edge.registration.affine import affine_view


class Box:
    def register(self, crop: Crop, time: float) -> View:
        across, down = crop.points[:, 0], crop.points[:, 1]
        low, high = np.array([across.min(), down.min()]), np.array([across.max(), down.max()])
        scale = VIEW_SIZE / (high - low)
        return affine_view(crop, np.column_stack([np.diag(scale), -low * scale - 0.5]))
