"""The figures that Allaert et al. 2018 print, measured on SNaP-2DFe with ten random folds."""

_MOTIONS = ("static", "tx", "roll", "pitch", "yaw", "diagonal", "all")


def _table(columns: tuple[str, ...], rows: dict[str, tuple[float, ...]]) -> dict[str, dict[str, float]]:
    return {name: dict(zip(columns, values, strict=False)) for name, values in rows.items()}


SSIM = _table(
    _MOTIONS,
    {
        "none": (53.30, 47.88, 48.68, 46.34, 46.54, 51.14, 48.98),
        "eyes": (58.26, 55.06, 55.29, 54.57, 52.01, 55.79, 55.16),
        "shape": (55.25, 53.49, 52.29, 57.40, 54.44, 57.67, 55.09),
        "3dmm": (64.72, 61.81, 58.17, 60.52, 58.47, 64.29, 61.33),
    },
)
ACROSS_CAMERAS = _table(
    ("helmet", "none", "eyes", "shape", "3dmm"),
    {
        "lbp": (75.52, 30.55, 47.46, 47.76, 51.34),
        "lbp-top": (78.34, 19.44, 49.12, 44.62, 46.93),
        "hoof": (83.21, 17.38, 50.01, 42.16, 48.73),
    },
)
RETENTION = {
    feature: {name: round(100 * value / row["helmet"], 2) for name, value in row.items() if name != "helmet"}
    for feature, row in ACROSS_CAMERAS.items()
}
LBP_BY_MOTION = _table(
    _MOTIONS,
    {
        "none": (45.23, 38.09, 32.47, 37.71, 33.33, 14.26),
        "eyes": (52.38, 33.33, 47.61, 30.95, 40.47, 26.19),
        "shape": (47.61, 35.71, 42.85, 30.95, 38.02, 11.90),
        "3dmm": (48.02, 39.27, 40.21, 40.74, 41.08, 34.96),
    },
)
HELMET_DRIFT = _table(_MOTIONS, {"helmet": (1.74, 1.71, 1.95, 1.77, 1.77, 1.87)})
