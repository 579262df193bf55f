"""A model file: a classifier head in ONNX that names the registration and features it was trained on."""

import base64
import hashlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from edge.errors import EdgeError, UsageError, unknown
from edge.messages import Array
from edge.model.weights import NETWORKS, SHIPPED, shipped_network
from edge.settings import EXPRESSIONS
from edge.support.files import replacing

FORMAT_VERSION = 3
DEFAULT = (
    "default-3"  # Every default keeps such a name, so that a study can finish with the one it began with.
)
_KEY = "edge"
_NETWORK_KEY = "edge.network."
_SUFFIX = ".model.onnx"
# A method that has changed since a format was released lives on under another name, for that format's models.
_UNSTEADY = {name: f"{name}-1" for name in ("3dmm", "mesh", "lbp-top", "hoof", "residual-flow")}
_RENAMED = {1: _UNSTEADY | {"net": "net-1"}, 2: _UNSTEADY | {"net": "net-2"}}


@dataclass(frozen=True)
class Recipe:
    """How a head's input is made.

    `window` is the seconds over which dynamic features are pooled. A calibrated head is given the
    features less `neutral_weight` times the person's resting features; None means there is no such head.
    `trained_on` names the people whom the model must not be scored on. With `own_classes`, `classes` are the
    user's labels, and otherwise some of EXPRESSIONS. `networks` are the ONNX files of the features that have
    one, as the model holds them.
    """

    registration: str
    features: str
    classes: tuple[str, ...]
    window: float = 0.0
    neutral_weight: float | None = None
    trained_on: tuple[str, ...] = ()
    own_classes: bool = False
    networks: dict[str, bytes] = field(default_factory=dict, repr=False, hash=False)


def open_session(content: bytes) -> Any:
    """An ONNX Runtime session on the calling thread: a pool costs more than it saves on small networks."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])


def shipped_models() -> dict[str, Path]:
    named = {path.name.removesuffix(_SUFFIX): path for path in sorted(SHIPPED.glob(f"*{_SUFFIX}"))}
    return {"default": named[DEFAULT], **named}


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
            metadata = self._session.get_modelmeta().custom_metadata_map
            stored = json.loads(metadata.pop(_KEY))
            networks = {
                key.removeprefix(_NETWORK_KEY): base64.b64decode(text)
                for key, text in metadata.items()
                if key.startswith(_NETWORK_KEY)
            }
            version = stored.pop("format_version")
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise EdgeError(f"{path} is damaged, or is not a model from `edge train`.") from error
        if version > FORMAT_VERSION:
            raise EdgeError(f"{path} has model format {version}. Upgrade edge to open it.")
        renamed = _RENAMED.get(version, {})
        for key in ("registration", "features"):
            stored[key] = "+".join(renamed.get(name, name) for name in stored[key].split("+"))
        stored |= {key: tuple(stored[key]) for key in ("classes", "trained_on")}
        self.recipe = Recipe(**stored, networks=networks)
        self.classes = self.recipe.classes if self.recipe.own_classes else EXPRESSIONS
        self._columns = [self.classes.index(name) for name in self.recipe.classes]
        self._inputs = [given.name for given in self._session.get_inputs()]

    def probabilities(self, features: Array, neutral: Array | None = None) -> Array:
        """One probability for each of `classes`, from one face's features."""
        head = "plain"
        if neutral is not None and self.recipe.neutral_weight is not None:
            head, features = "calibrated", features - self.recipe.neutral_weight * neutral
        batch = np.asarray(features, np.float32)[None]
        (known,) = self._session.run([f"{head}_probabilities"], dict.fromkeys(self._inputs, batch))
        probabilities = np.zeros(len(self.classes))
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
    stored: dict[str, Any] = {"format_version": FORMAT_VERSION, **asdict(recipe)}
    shipped = [name for name in recipe.features.split("+") if name in NETWORKS]
    networks = {name: shipped_network(name) for name in shipped} | stored.pop("networks")
    texts = {_NETWORK_KEY + name: base64.b64encode(content).decode() for name, content in networks.items()}
    helper.set_model_props(model, {_KEY: json.dumps(stored), **texts})
    with replacing(path) as draft:
        draft.write_bytes(model.SerializeToString())
