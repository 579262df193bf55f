"""The pages' server on a real socket, fed by the test in place of a rig."""

import base64
import http.client
import queue
import threading
import time
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from edge.messages import Face, Frame, Origin, Scene, Stamp, View
from edge.rows.columns import Layout
from edge.settings import EXPRESSIONS, Settings
from edge.transport.topics import Health, Result
from edge.web.dashboard.controls import RigLink
from edge.web.dashboard.live import Live
from edge.web.dashboard.routes import Dashboard
from edge.web.review.routes import Player
from edge.web.server.serving import guarded_app, serving
from edge.web.server.site import user_token

HEALTH = {"time": 0, "recording": None, "problems": [], "processes": {}, "disk": None}
MARKUP = "<script>window.hit=1</script><img src=x onerror='window.hit=1'>"


def moment(number, width=1920, camera="main", faces=((0, 9),), classes=EXPRESSIONS, **values):
    """A frame whose brightness is ten times its number, with its scene and its result.

    `faces` are pairs of an id and a width. Each face's yaw is its id.
    """
    stamp = Stamp("", camera, number, number / 10)
    jpeg = cv2.imencode(".jpg", np.full((1080, width, 3), 10 * number % 256, np.uint8))[1].tobytes()
    image, points = np.zeros((96, 96), np.uint8), np.full((468, 3), number)
    seen = tuple(
        Face(id_, "ok", (600 * id_, 200, size, size), (0, 0, 0), points, view=View(image, image, image))
        for id_, size in faces
    )
    layout = Layout(Settings(), classes=classes)
    values = values or {"expression": "anger", "anger": 0.5}
    rows = tuple(layout.empty_row(stamp, "ok") | {"face": id_, "yaw": id_} | values for id_, _ in faces)
    scene = Scene(stamp, (width, 1080), seen, tuple(face.id for face in seen))
    return [Frame(stamp, jpeg), scene, Result(stamp, rows or (layout.empty_row(stamp, "no_face"),))]


def decoded(picture):
    return cv2.imdecode(np.frombuffer(base64.b64decode(picture), np.uint8), cv2.IMREAD_COLOR)


class Played:
    """`send` hands messages to the dashboard, which asks for pictures while `listening`."""

    def __init__(self, site, cameras):
        self.site, self.requests, self.listening = site, [], False
        self.live = Live(cameras, False, False, Origin(time.monotonic(), 0))
        self.batches = queue.Queue()

    async def request(self, command, **arguments):
        self.requests.append((command, arguments))
        return {"kept": False}

    def follow(self):
        def switch(on):
            self.listening = on
            self.batches.task_done()

        self.live.follow(iter(self.batches.get, None), lambda *_: switch(True), lambda *_: switch(False))

    def send(self, *messages):
        self.batches.put(list(messages))
        self.batches.join()

    def ask(self, path="/api/live", body=None, token=None, tls=None, **headers):
        kind, options = (
            (http.client.HTTPSConnection, {"context": tls}) if tls else (http.client.HTTPConnection, {})
        )
        with closing(kind("127.0.0.1", self.site.port, timeout=60, **options)) as connection:
            query = f"{'&' if '?' in path else '?'}token={user_token()}" if token is None else token
            connection.request("POST" if body else "GET", path + query, body, headers)
            reply = connection.getresponse()
            return reply.status, reply.read()

    def camera(self, *messages):
        self.live.snapshot()  # as a browser that starts to watch
        self.send(Health(HEALTH), *messages)
        return self.live.snapshot()["cameras"][0]


@contextmanager
def played(site, *cameras):
    listener = site.listen()
    rig = Played(replace(site, port=listener.getsockname()[1]), cameras or ["main"])
    threading.Thread(target=rig.follow, daemon=True).start()
    app, dashboard = guarded_app(site), Dashboard(RigLink(rig.live, rig.request), Path(site.recordings))
    dashboard.add_to(app)
    Player(dashboard.recordings.find).add_to(app)
    with serving(app, site, listener):
        yield rig
    rig.batches.put(None)
