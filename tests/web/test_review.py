"""What the player is told about a video or recording. A frame's brightness and its yaw give its number."""

import json
import shutil
from pathlib import Path

import pytest

from edge.errors import EdgeError
from edge.offline.trials.log_file import LogFormat
from edge.web.review.review import Review
from tests.support.in_process import edge_here
from tests.support.media import ORIGIN, gliding, write_video
from tests.support.numbered import (
    FRAMES,
    RATE,
    START,
    number_in,
    write_numbered_recording,
    write_numbered_video,
)
from tests.support.played_rig import decoded


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return write_numbered_video(tmp_path_factory.mktemp("video") / "clip.mp4")


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return write_numbered_recording(tmp_path_factory.mktemp("recording") / "session.mcap")


@pytest.fixture
def opened():
    reviews = []

    def open_review(path, read=True, **options):
        reviews.append(review := Review(path, **options))
        while read and review.reading:
            review.read_more()
        return review

    yield open_review
    for review in reviews:
        review.close()


def shown(review, camera, time, step=0, **faces):
    moment = review.moment(camera, time, step, faces, refit=False)
    return moment["time"], {one["name"]: one for one in moment["cameras"]}


def numbers(camera):
    return number_in(decoded(camera["picture"])), camera["frame"], camera["row"] and camera["row"]["yaw"]


@pytest.mark.parametrize("kind, camera, start", [("video", "main", 0), ("recording", "helmet", START)])
def test_picture_and_values_are_of_one_frame_after_any_seek_or_step(request, opened, kind, camera, start):
    review = opened(request.getfixturevalue(kind))
    for number in (40, 3, 4, 59, 0, 12, 11):
        _, cameras = shown(review, camera, start + (number + 0.6) / RATE)
        assert {numbers(one) for one in cameras.values()} == {(number,) * 3}
    time, seen = start + (FRAMES - 3) / RATE, []
    for step in (1, 1, 1, -1, -1, -1):
        time, cameras = shown(review, camera, time, step)
        seen.append(numbers(cameras[camera]))
    assert seen == [(number,) * 3 for number in (58, 59, 59, 58, 57, 56)]
    assert numbers(shown(review, camera, start, -1)[1][camera]) == (0, 0, 0)


def test_a_recording_shows_its_values_before_they_have_all_been_read(opened, recording):
    review = opened(recording, read=False)
    assert numbers(shown(review, "helmet", START + 50 / RATE)[1]["fixed"]) == (50, 50, 50)


def test_the_timeline_keeps_to_one_face_and_shows_one_unclear_frame(opened, video):
    review = opened(video)
    assert review.about()["measures"]["classes"] == ["bored", "<b>keen</b>"]
    assert review.about()["cameras"] == [{"name": "main", "faces": [0, 1]}]
    close = review.timeline("main", None, 0, FRAMES / RATE, 1000)
    assert close["values"]["yaw"] == list(range(FRAMES))  # though the other face is often the wider
    assert [number for number, share in enumerate(close["clear"]) if share < 1] == [30]
    wide = review.timeline("main", 1, -0.01, FRAMES / RATE - 0.01, 3)
    assert wide["values"]["yaw"] == [-14.5, -29.5, -49.5] and wide["clear"] == [0.5, 1, 1]
    assert review.timeline("main", None, 50, 60, 10)["times"] == []
    assert shown(review, "main", 20 / RATE, main=1)[1]["main"]["row"]["yaw"] == -20
    assert shown(review, "main", 0, main=1)[1]["main"]["status"] == "absent"
    assert shown(review, "main", 30 / RATE)[1]["main"]["row"]["reason"] == "covered"


@pytest.mark.parametrize(
    "sources, yaw, problem",
    [
        (["p01/clip.mp4", "p02/clip.mp4", "p03/clip.mp4"], 1, None),
        (["..\\p02\\clip.mp4", "other.mp4"], 0, None),
        (["other.mp4", "moved/clip.mp4"], 1, None),
        (["other.mp4"], 0, "were made from other.mp4"),
        (["p01/clip.mp4", "p03/clip.mp4"], None, "not clear that any is clip.mp4"),
    ],
)
def test_the_rows_of_another_input_never_pass_for_ours(opened, video, tmp_path, sources, yaw, problem):
    (tmp_path / "p02").mkdir()
    row = json.loads(video.with_suffix(".jsonl").read_text().splitlines()[0])
    lines = (json.dumps(row | {"source": source, "yaw": index}) for index, source in enumerate(sources))
    (tmp_path / "all.jsonl").write_text("\n".join(lines))
    review = opened(Path(shutil.copy(video, tmp_path / "p02")), result_file=tmp_path / "all.jsonl")
    assert numbers(shown(review, "main", 0)[1]["main"])[2] == yaw
    assert shown(review, "main", 1)[1]["main"]["status"] == "no_result"
    assert [problem in text for text in review.about()["problems"]] == [True] * bool(problem)


def test_a_video_without_results_is_analysed_and_its_face_registered(opened, portrait, tmp_path):
    (tmp_path / "talk.csv").write_text("onset,duration,condition\n0.04,0.08,joke\n40,1,late\n")
    review = opened(write_video(tmp_path / "talk.mp4", gliding(portrait, 6)), events=tmp_path / "talk.csv")
    about, (camera,) = review.about(), review.moment("main", 0.2, 0, {}, refit=True)["cameras"]
    assert about["origin"].startswith("No result file") and about["trials"][0] == (0.04, 0.12, "1: joke")
    assert about["problems"][0].startswith("1 of the log's 2 trials lie outside")
    assert camera["row"]["expression"] == "happiness" and decoded(camera["view"]).std() > 10
    ((x, _, width, _),), oval = [face["box"] for face in camera["faces"]], camera["faces"][0]["outlines"][0]
    assert (min(oval)[0], max(oval)[0]) == pytest.approx((x, x + width), abs=4)


def test_trials_on_another_clock_fall_on_the_recordings_own(opened, recording, video, tmp_path):
    (log := tmp_path / "log.csv").write_text(f"onset,duration\n{ORIGIN.unix + START + 1},0.5\n")
    options = {"events": log, "log_format": LogFormat(clock="unix_time")}
    (trial,) = opened(recording, read=False, **options).about()["trials"]
    assert trial[:2] == pytest.approx((START + 1, START + 1.5))
    with pytest.raises(EdgeError, match="no clock unix_time"):
        opened(video, **options)


def test_a_cut_recording_plays_as_far_as_it_goes(opened, recording, tmp_path):
    (cut := tmp_path / "cut.mcap").write_bytes(recording.read_bytes()[: recording.stat().st_size // 2])
    review = opened(cut)
    (last, *others) = numbers(shown(review, "helmet", review.about()["span"][1])[1]["helmet"])
    assert 10 < last < 40 and others == [last, last]


def test_bad_input_is_refused_before_the_page_opens(video, tmp_path):
    (notes := tmp_path / "notes.csv").write_text("a,b\n1,2\n")
    for arguments, cause in (
        ([tmp_path / "absent.mp4"], "does not exist"),
        ([tmp_path], "not a video or a recording"),
        ([video, "--results", notes], "notes.csv"),
        ([video, "--results", video], "not a result file"),
        ([video, "--events", notes], "onset"),
    ):
        said = edge_here("review", *arguments, "--dashboard-address", 0, code=None).stderr
        assert cause in said and "http" not in said


@pytest.mark.parametrize(
    "query",
    [
        "moment?time=nan",
        "moment?camera=x",
        "moment?face.fixed=x",
        "timeline?end=0",
        "timeline?end=1&bins=1e9",
    ],
)
def test_a_bad_question_is_refused_plainly(rig, recording, query, caplog):
    Path(rig.site.recordings).mkdir()
    shutil.copy(recording, rig.site.recordings)
    assert rig.ask(f"/api/review/{query}&camera=fixed&name=session.mcap")[0] == 400 and not caplog.records
