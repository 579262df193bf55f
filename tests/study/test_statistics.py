from itertools import product

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict
from sklearn.svm import SVC

from edge.study.allaert import svm
from edge.study.allaert.figures import roc
from edge.study.folds import groups_for, splits
from edge.study.intervals import estimate, ratio
from edge.study.training.head import Samples, answers_for_unseen, fit_head

PEOPLE = np.repeat(list("abcdef"), 28)
LABELS = np.tile(np.repeat(range(7), 4), 6)


def vectors(signal=1.0, habit=0.0):
    """`signal` is what people share of an expression, and `habit` what only one person's takes share."""
    random = np.random.default_rng(1)
    shared, own = random.normal(size=(7, 20))[LABELS], np.repeat(random.normal(size=(42, 20)), 4, 0)
    return (signal * shared + habit * own + random.normal(size=shared.shape) * 0.5).astype(np.float32)


def accuracy(blocks, labels=LABELS, folds="person"):
    return (
        svm.cross_validate([blocks], labels, groups_for(folds, PEOPLE, labels))[0].argmax(1) == labels
    ).mean()


def test_shuffled_labels_score_at_chance():
    assert accuracy([vectors()]) > 0.95
    assert accuracy([vectors()], np.random.default_rng(0).permutation(LABELS)) == pytest.approx(
        1 / 7, abs=0.08
    )


def test_only_the_papers_folds_reward_knowing_the_person():
    habits = [vectors(signal=0, habit=1)]
    assert accuracy(habits, folds="paper") > 0.9
    assert accuracy(habits) < 0.3


def test_folds_test_everyone_once_and_never_on_both_sides():
    folds = list(splits(PEOPLE, 4))
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(PEOPLE)))
    assert not any(set(PEOPLE[train]) & set(PEOPLE[test]) for train, test in folds)
    for _, test in splits(groups_for("paper", PEOPLE, LABELS), 10):
        assert set(np.bincount(LABELS[test])) <= {2, 3}


def test_a_persons_own_labels_do_not_reach_their_scores():
    changed = np.where(PEOPLE == "a", (LABELS + 1) % 7, LABELS)
    first, second = (svm.cross_validate([[vectors(0.3)]], labels, PEOPLE)[0] for labels in (LABELS, changed))
    assert np.array_equal(first[PEOPLE == "a"], second[PEOPLE == "a"])
    assert not np.allclose(first, second)


def test_the_precomputed_kernel_is_scikit_learns_rbf(monkeypatch):
    monkeypatch.setattr(svm, "_tune", lambda *_: (10, 0.2))
    trained, other, known = vectors(0.3), vectors(0.5), PEOPLE != "a"
    gamma = 0.2 / (2 * trained[known].var(0).sum())
    expected = SVC(C=10, gamma=gamma).fit(trained[known], LABELS[known]).decision_function(other[~known])
    assert svm.cross_validate([[trained], [other]], LABELS, PEOPLE)[1][~known] == pytest.approx(
        expected, abs=0.01
    )


@pytest.mark.parametrize("signal", [0.1, 0.2, 0.3, 1.0])
def test_tuning_chooses_what_a_full_search_would(signal):
    points = vectors(signal).astype(float)
    distances = np.square(points[:, None] - points).sum(2)
    distances /= distances.mean()

    def right(setting):
        cost, sharpness = setting
        classifier, folds = (
            SVC(C=cost, kernel="precomputed", break_ties=True),
            list(splits(PEOPLE, svm.INNER_FOLDS)),
        )
        answers = cross_val_predict(classifier, np.exp(-sharpness * distances), LABELS, cv=folds)
        return (answers == LABELS).sum(), setting

    assert svm._tune(distances, LABELS, PEOPLE) == max(product(svm._COSTS, svm._SHARPNESS), key=right)


def test_joined_features_count_alike_and_a_missing_face_has_no_score():
    noise = np.random.default_rng(2).normal(size=(len(LABELS), 50)) * 1000
    noise[3] = np.nan
    scores = svm.cross_validate([[vectors(), noise]], LABELS, PEOPLE)[0]
    assert np.isnan(scores).any(1).nonzero()[0].tolist() == [3]
    assert (scores.argmax(1) == LABELS).mean() > 0.9


def test_intervals_resample_people_and_not_takes():
    spread_evenly, by_person = estimate(LABELS < 3, PEOPLE), estimate(np.isin(PEOPLE, list("abc")), PEOPLE)
    assert (spread_evenly.low, spread_evenly.value, spread_evenly.high) == (None, pytest.approx(3 / 7), None)
    assert (by_person.low, by_person.value, by_person.high) == pytest.approx((1 / 6, 0.5, 5 / 6))
    alone = estimate([1, 0, np.nan], ["a", "a", "b"])
    assert (alone.value, alone.low, alone.count) == (0.5, None, 2)
    assert estimate([], []) is None


def test_few_people_or_unanimous_ones_claim_no_certainty():
    few = estimate([1, 1, 0, 1], list("abcd"))
    assert (few.low, few.high, few.samples) == (None, None, "3 of 4")
    exact = binomtest(6, 6).proportion_ci()
    perfect, hopeless = estimate(LABELS >= 0, PEOPLE), estimate(LABELS < 0, PEOPLE)
    assert (perfect.low, perfect.high, hopeless.low, 1 - hopeless.high) == pytest.approx(
        (*exact, 0, exact.low)
    )


def test_retention_draws_the_same_people_for_both_cameras():
    helmet = np.repeat([0.2, 0.4, 0.5, 0.6, 0.9, 1.0], 28)
    kept = ratio(helmet / 2, helmet, PEOPLE)
    assert (kept.low, kept.value, kept.high) == (None, pytest.approx(0.5), None)
    kept = ratio(helmet / 2 + (PEOPLE == "f") / 100, helmet, PEOPLE)
    assert 0.5 <= kept.low < kept.value < kept.high < 0.51
    assert ratio([1, 1], [0, 0], ["a", "b"]) is None


def test_the_area_under_the_curve_is_scikit_learns():
    scores, positive = vectors(0.3)[:, 0].round(1), LABELS == 2
    curve, area = roc(scores, positive)
    assert area == pytest.approx(roc_auc_score(positive, scores))
    assert curve.mean() == pytest.approx(area, abs=0.01)


def test_the_trained_head_takes_raw_features_and_is_scored_on_unseen_people():
    clips = np.arange(len(LABELS))
    raw = np.hstack([vectors() + 50, np.random.default_rng(2).normal(size=(len(LABELS), 5)) * 1000])
    assert (fit_head(Samples(raw, LABELS, PEOPLE, clips, (20, 5))).predict(raw) == LABELS).mean() > 0.95
    answers = answers_for_unseen(Samples(vectors(signal=0, habit=1), LABELS, PEOPLE, clips, (20,)))
    assert np.mean([answers[clip] == LABELS[clip] for clip in clips]) < 0.3
