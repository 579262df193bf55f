"""The astronaut with her mouth painted shut, since a smile is refused as a resting face."""

import cv2
import numpy as np

_MOUTH = (223, 146)


def resting(portrait):
    smile = cv2.ellipse(np.zeros(portrait.shape[:2], np.uint8), (223, 143), (36, 16), 3, 0, 360, 255, -1)
    for cheek in ((198, 130), (250, 133)):
        cv2.circle(smile, cheek, 13, 255, -1)
    pixels = cv2.inpaint(portrait, smile, 7, cv2.INPAINT_TELEA)
    cv2.ellipse(pixels, _MOUTH, (15, 5), 3, 0, 360, (120, 125, 185), -1, cv2.LINE_AA)
    cv2.ellipse(pixels, (223, 147), (16, 2), 3, 180, 360, (60, 60, 110), 1, cv2.LINE_AA)
    return np.where(smile[..., None], cv2.GaussianBlur(pixels, (3, 3), 0.7), portrait)
