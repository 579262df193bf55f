"""A model file: a classifier head in ONNX that names the registration and features it was trained on."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from edge.errors import EdgeError, UsageError, unknown
from edge.messages import Array
from edge.model.weights import SHIPPED
from edge.settings import EXPRESSIONS
from edge.support.files import replacing

FORMAT_VERSION = 2
_KEY = "edge"
_SUFFIX = ".model.onnx"


@dataclass(frozen=True)
class Recipe:
    """How a head's input is made.

    `window` is the seconds over which dynamic features are pooled. A calibrated head is given the
    features less `neutral_weight` times the person's resting features; None means there is no such head.
    `trained_on` names the people whom the model must not be scored on.
    """

    registration: str
    features: str
    classes: tuple[str, ...]
    window: float = 0.0
    neutral_weight: float | None = None
    trained_on: tuple[str, ...] = ()


def open_session(content: bytes) -> Any:
    """An ONNX Runtime session on the calling thread: a pool costs more than it saves on small networks."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])


def shipped_models() -> dict[str, Path]:
    return {path.name.removesuffix(_SUFFIX): path for path in sorted(SHIPPED.glob(f"*{_SUFFIX}"))}


class Model:
    def __init__(self, name: str | Path) -> None:
        self.name = str(name)
        path = shipped_models().get(self.name, Path(name))
        if not path.is_file():
            raise UsageError(f"{unknown('model', self.name, shipped_models())} Nor is it a file.")
        content = path.read_bytes()
        self.sha256 = hashlib.sha256(content).hexdigest()
        try:
            self._session = open_session(content)
            stored = json.loads(self._session.get_modelmeta().custom_metadata_map[_KEY])
            version = stored.pop("format_version")
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise EdgeError(f"{path} is damaged, or is not a model from `edge train`.") from error
        if version > FORMAT_VERSION:
            raise EdgeError(f"{path} has model format {version}. Upgrade edge to open it.")
        if version == 1:
            names = stored["features"].split("+")
            stored["features"] = "+".join("net-1" if name == "net" else name for name in names)
        self.recipe = Recipe(**stored | {key: tuple(stored[key]) for key in ("classes", "trained_on")})
        self._columns = [EXPRESSIONS.index(name) for name in self.recipe.classes]
        self._inputs = [given.name for given in self._session.get_inputs()]

    def probabilities(self, features: Array, neutral: Array | None = None) -> Array:
        """One probability for each of EXPRESSIONS, from one face's features."""
        head = "plain"
        if neutral is not None and self.recipe.neutral_weight is not None:
            head, features = "calibrated", features - self.recipe.neutral_weight * neutral
        batch = np.asarray(features, np.float32)[None]
        (known,) = self._session.run([f"{head}_probabilities"], dict.fromkeys(self._inputs, batch))
        probabilities = np.zeros(len(EXPRESSIONS))
        probabilities[self._columns] = known[0]
        probabilities /= probabilities.sum()
        return probabilities


def save_model(path: Path, recipe: Recipe, plain: Any, calibrated: Any | None = None) -> None:
    """Store fitted logistic regressions whose `classes_` are in the order of `recipe.classes`."""
    from onnx import TensorProto, helper, numpy_helper

    nodes, constants, outputs = [], [], []
    for name, head in {"plain": plain, "calibrated": calibrated}.items():
        if head is None:
            continue
        matrix, bias = np.asarray(head.coef_, np.float32), np.asarray(head.intercept_, np.float32)
        if len(matrix) == 1:  # With two classes, scikit-learn keeps only the second one's logit.
            matrix, bias = np.vstack([0 * matrix, matrix]), np.append(0 * bias, bias)
        constants += [
            numpy_helper.from_array(matrix, f"{name}_weights"),
            numpy_helper.from_array(bias, f"{name}_bias"),
        ]
        nodes += [
            helper.make_node("Gemm", ["features", f"{name}_weights", f"{name}_bias"], [name], transB=1),
            helper.make_node("Softmax", [name], [f"{name}_probabilities"]),
        ]
        outputs.append(
            helper.make_tensor_value_info(f"{name}_probabilities", TensorProto.FLOAT, (None, len(bias)))
        )
    features = helper.make_tensor_value_info("features", TensorProto.FLOAT, (None, plain.coef_.shape[1]))
    graph = helper.make_graph(nodes, "head", [features], outputs, constants)
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)])
    helper.set_model_props(model, {_KEY: json.dumps({"format_version": FORMAT_VERSION, **asdict(recipe)})})
    with replacing(path) as draft:
        draft.write_bytes(model.SerializeToString())
