"""rig.toml, stable device names and the LEDs."""

import re
import sys

import pytest
from gpiozero import Device
from gpiozero.pins.mock import MockFactory, MockPWMPin

from edge.capture.device import stable_name
from edge.capture.leds import lit
from edge.capture.rig import CameraSettings, ImuSettings, LedSettings, Rig, camera_source, load_rig
from edge.errors import UsageError
from tests.conftest import ROOT

CLEAN = """[helmet]
driver = "rpicam"
[fixed]
device = "/dev/camera"
width = 1280
height = 720
[imu]
port = "/dev/razor"
forward = "-y"
[leds]
brightness = 0.5
"""


@pytest.fixture
def load(tmp_path):
    def write_and_load(text, encoding="utf-8"):
        (tmp_path / "rig.toml").write_bytes(text.encode(encoding))
        return load_rig(tmp_path / "rig.toml")

    return write_and_load


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("1280", '"1280"').replace("0.5", '"0.5"'),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("[imu]", "\n[IMU]")
        .replace("width", "Width")
        .replace("-y", "-Y")
        .replace("720", "720.0"),
    ],
)
def test_a_rig_reads_the_same_however_it_was_saved(load, text):
    cameras = {
        "helmet": CameraSettings(0, "rpicam"),
        "fixed": CameraSettings("/dev/camera", "auto", 1280, 720),
    }
    assert load(text) == Rig(cameras, ImuSettings("/dev/razor", None, "-y"), LedSettings(18, 0.5))


def test_the_example_names_the_whole_rig():
    rig = load_rig(ROOT / "hardware" / "rig.toml")
    assert list(rig.cameras) == ["helmet", "fixed"] and rig.imu and rig.leds


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[helmet]", "[helmut]", "'helmut'. Did you mean 'helmet'?"),
        ("width", "widht", "[fixed]: Unknown key 'widht'. Did you mean 'width'?"),
        ("rpicam", "picam", "[helmet] driver: Unknown value 'picam'. Did you mean 'rpicam'?"),
        ("0.5", "50", "[leds] brightness: Expected a number from 0 to 1, not 50. The nearest is 1.0."),
        ("0.5", "nan", "not nan"),
        ("0.5", "true", "not True"),
        ("1280", '"wide"', "not 'wide'"),
        ("1280", "inf", "The nearest is 8192"),
        ('forward = "-y"', "baud = 56700", "The nearest is 57600"),
        ('forward = "-y"', "baud = 1200", "The nearest is 4800"),
        ("height = 720", "", "both `width` and `height`"),
        ("height", "WIDTH", "given twice"),
        ('port = "/dev/razor"', "", "[imu] needs `port`"),
        ('device = "/dev/camera"', "", "[fixed] needs `device`"),
        ('driver = "rpicam"', 'device = "/dev/camera"', "the same camera"),
        ('driver = "rpicam"', 'command = "ffmpeg -i x"', "a list of words"),
        ('"-y"', "“-y”", r"(at line 9, column 11): 'forward = \u201c-y"),
        ("[helmet]", "", "'driver' must stand under one of [helmet]"),
        (CLEAN, "", "names no device"),
        pytest.param(CLEAN, "#" * 70_000, "64 kB at most", id="huge"),
    ],
)
def test_a_mistake_is_named(load, old, new, message):
    with pytest.raises(UsageError, match=r"rig\.toml.*" + re.escape(message)):
        load(CLEAN.replace(old, new))


def test_a_file_that_cannot_be_read_says_why(load, tmp_path):
    with pytest.raises(UsageError, match="No such file"):
        load_rig(tmp_path / "absent.toml")
    with pytest.raises(UsageError, match="Save it as UTF-8"):
        load(CLEAN, "utf-16")


def test_a_bare_source_is_a_camera_only_if_it_is_no_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "7").touch()
    assert camera_source("99").device == ("/dev/video99" if sys.platform == "linux" else 99)
    assert camera_source("/dev/video99") == CameraSettings("/dev/video99")
    assert camera_source("7") is None and camera_source("take.mp4") is None


def test_a_number_becomes_the_cameras_id_or_for_twins_its_port(tmp_path):
    def link(name, node):
        (tmp_path / node).touch()
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).symlink_to(f"../{node}")
        return str(tmp_path / name)

    node = str(tmp_path / "video0")
    assert stable_name(node, tmp_path) == node
    by_id, by_port = (
        link("by-id/usb-Cam-video-index0", "video0"),
        link("by-path/usb-0:1-video-index0", "video0"),
    )
    assert stable_name(node, tmp_path) == by_id
    assert stable_name(by_port, tmp_path) == by_port
    link("by-path/usb-0:2-video-index0", "video2")
    assert stable_name(node, tmp_path) == by_port


def test_the_leds_shine_for_the_block_and_go_out_even_after_an_error(monkeypatch):
    monkeypatch.setattr(Device, "pin_factory", MockFactory(pin_class=MockPWMPin))
    pin = Device.pin_factory.pin(12)
    with pytest.raises(KeyError), lit(LedSettings(12, 0.4)) as problem:
        assert (problem, pin.state, pin.frequency) == (None, 0.4, 3000)
        with lit(LedSettings(12)) as problem:
            assert "GPIO 12 cannot be used" in problem
        raise KeyError
    assert pin.state == 0


def test_a_rig_without_gpio_carries_on(monkeypatch):
    monkeypatch.setitem(sys.modules, "gpiozero", None)
    with lit(LedSettings()) as problem:
        assert "The LEDs stay off: GPIO is not available" in problem
