"""The topics of a recording, and how each message is stored so that stock viewers can show it."""

import json
from typing import Any

from google.protobuf import descriptor_pb2, message_factory, timestamp_pb2
from google.protobuf.message import DecodeError

from edge.messages import Control, Frame, ImuSample, Stamp
from edge.rows.columns import column_type

CAMERA = "camera/"
PREDICTION = "prediction/"
IMU = "imu"
CONTROL = "control"
RESTING_FACE = "resting_face"
POSTPONED = "postponed_to"  # the key for the time from which a late event counts
IMAGE_SCHEMA_NAME = "foxglove.CompressedImage"

_DATA_TAG = bytes([2 << 3 | 2])  # field 2, preceded by its length
_JSON_TYPES = {bool: "boolean", int: "number", float: "number", str: "string"}


def _image_descriptors() -> descriptor_pb2.FileDescriptorSet:
    """Foxglove's four fields, and `time`: nanoseconds would round it, and a replay must not."""
    files = descriptor_pb2.FileDescriptorSet()
    timestamp_pb2.DESCRIPTOR.CopyToProto(files.file.add())
    file = files.file.add(name="foxglove/CompressedImage.proto", package="foxglove", syntax="proto3")
    file.dependency.append(timestamp_pb2.DESCRIPTOR.name)
    add = file.message_type.add(name="CompressedImage").field.add
    add(name="timestamp", number=1, type="TYPE_MESSAGE", type_name=".google.protobuf.Timestamp")
    add(name="data", number=2, type="TYPE_BYTES")
    add(name="format", number=3, type="TYPE_STRING")
    add(name="frame_id", number=4, type="TYPE_STRING")
    add(name="time", number=100, type="TYPE_DOUBLE")
    for field in file.message_type[0].field:
        field.label = field.LABEL_OPTIONAL
    return files


IMAGE_SCHEMA = _image_descriptors().SerializeToString()
_Image = message_factory.GetMessages(_image_descriptors().file)[IMAGE_SCHEMA_NAME]


def encode_image(stamp: Stamp, jpeg: bytes, nanoseconds: int) -> tuple[bytes, bytes]:
    """The message in two pieces. The JPEG is its last field, so that it need not be copied."""
    seconds, nanos = divmod(nanoseconds, 10**9)
    timestamp = {"seconds": seconds, "nanos": nanos}
    image = _Image(timestamp=timestamp, format="jpeg", frame_id=stamp.camera, time=stamp.time)
    return image.SerializeToString() + _DATA_TAG + _varint(len(jpeg)), jpeg


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + _varint(number // 128)


def is_replayed(topic: str) -> bool:
    """Whether the pipeline takes this topic in. The rest is what it gave out, or notes."""
    return topic.startswith(CAMERA) or topic in (IMU, CONTROL)


def decode(source: str, topic: str, sequence: int, data: bytes) -> tuple[float, Any]:
    """When a message counts, and its Frame, ImuSample, Control or JSON body. Raises ValueError."""
    try:
        if topic.startswith(CAMERA):
            image = _Image.FromString(data)
            stamp = Stamp(source, topic.removeprefix(CAMERA), sequence, image.time)
            return stamp.time, Frame(stamp, jpeg=image.data)
        body = json.loads(data)
        time = float(body["time"])
        counts_from = float(body.get(POSTPONED, time))
        if topic == IMU:
            return counts_from, ImuSample(time, body["yaw"], body["pitch"], body["roll"], body["raw"])
        if topic == CONTROL:
            return counts_from, Control(time, body["command"], body["arguments"])
        return time, body
    except (DecodeError, KeyError, TypeError) as error:
        raise ValueError(f"not a message of {topic}") from error


def json_schema(topic: str, example: dict[str, Any]) -> bytes:
    """From a topic's first message. A row's columns have their types even where they are empty."""
    if topic.startswith(PREDICTION):
        example = {name: column_type(name)() for name in example}
    return json.dumps({"title": topic, **_describe(example)}).encode()


def _has_a_type(value: Any) -> bool:
    """Lichtblick refuses a whole channel whose schema has a null or a list of lists."""
    if isinstance(value, list | tuple):
        return bool(value) and not isinstance(value[0], list | tuple | None)
    return value is not None


def _describe(value: Any) -> dict[str, Any]:
    if isinstance(value, dict):
        known = {key: _describe(item) for key, item in value.items() if _has_a_type(item)}
        return {"type": "object", "properties": known}
    if isinstance(value, list | tuple):
        return {"type": "array", "items": _describe(value[0])}
    return {"type": next((name for kind, name in _JSON_TYPES.items() if isinstance(value, kind)), "string")}
