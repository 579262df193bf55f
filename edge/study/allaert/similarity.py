"""How alike two registered faces are."""

from skimage.metrics import structural_similarity

from edge.messages import Array

_WINDOW = 7  # which fits inside the face from every pixel of `face_mask`


def ssim(first: Array, second: Array, mask: Array) -> float:
    """The mean structural similarity of two grey images over `mask`."""
    _, local = structural_similarity(first, second, win_size=_WINDOW, data_range=255, full=True)
    return float(local[mask].mean())
