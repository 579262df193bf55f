"""The astronaut with her mouth painted shut, since a smile is refused as a resting face."""

import cv2
import numpy as np

_MOUTH = (224, 146)


def resting(portrait):
    below = np.zeros(portrait.shape[:2], np.uint8)
    cv2.ellipse(below, _MOUTH, (33, 16), 3, 0, 360, 255, -1)
    pixels = cv2.inpaint(portrait, below, 7, cv2.INPAINT_TELEA)
    cv2.ellipse(pixels, _MOUTH, (17, 5), 3, 0, 360, (120, 125, 185), -1, cv2.LINE_AA)
    cv2.line(pixels, (207, 145), (241, 147), (60, 60, 110), 1, cv2.LINE_AA)
    return np.where(below[..., None], cv2.GaussianBlur(pixels, (3, 3), 0.7), portrait)
