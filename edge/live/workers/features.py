"""The features process."""

import numpy as np

from edge.face.shape import load_shape
from edge.features.stage import FeatureExtractor
from edge.live.node import Node
from edge.live.warm_up import WARM_UP_FRAMES, stages_for
from edge.messages import VIEW_SIZE, Crop, Scene, View
from edge.pipeline import Stages


def main(node: Node) -> None:
    stages = stages_for(node.plan.settings)
    _warm_up(stages)
    features = stages.features()
    node.listen(Scene)
    node.start()
    for batch in node.batches():
        for scene in batch:
            node.send(features.step(scene), scene.stamp.camera)
            node.count(scene.stamp.time)


def _warm_up(stages: Stages) -> None:
    shape, recipe = load_shape(), stages.model.recipe
    image = np.random.default_rng(0).integers(0, 256, (VIEW_SIZE, VIEW_SIZE), np.uint8)
    places = shape.template.astype(np.float32)
    view = View(image, places, np.ones(image.shape, bool))
    crop = Crop(image, np.column_stack([places, shape.mean[:, 2] / 2]).astype(np.float32))
    extractor = FeatureExtractor(recipe.features, recipe.window)
    for number in range(WARM_UP_FRAMES):
        extractor.describe(view, crop, number / 30)
