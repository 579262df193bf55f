"""A registration that is one affine map."""

import cv2
import numpy as np

from edge.messages import VIEW_SIZE, Array, Crop, View


def affine_view(crop: Crop, matrix: Array) -> View:
    """`matrix` (2, 3) takes the crop's pixels to the view's."""
    size = (VIEW_SIZE, VIEW_SIZE)
    image = cv2.warpAffine(crop.pixels, matrix, size, borderMode=cv2.BORDER_REPLICATE)
    seen = cv2.warpAffine(np.ones_like(crop.pixels), matrix, size, flags=cv2.INTER_NEAREST)
    points = crop.points[:, :2] @ matrix[:, :2].T + matrix[:, 2]
    return View(image, points.astype(np.float32), seen.astype(bool))
