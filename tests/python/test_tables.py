"""DataFrames and sequences."""

import numpy as np
import pandas as pd
import pytest

import bndbm


def test_gaps_are_filled_in_the_frames_own_dtypes(pet_model):
    frame = pd.DataFrame(
        {
            "walks": pd.array([None, False], dtype="boolean"),
            "note": [None, "=kept"],
            "legs": pd.array([4, None], dtype="Int64"),
            "weight": np.float32([23.4, np.nan]),
            "kind": pd.Categorical([None, "bird"]),
        },
        index=["rex", "tweety"],
    )
    before = frame.copy()
    with pytest.warns(UserWarning, match=r"skipped 1 column \('note'\)") as warnings:
        filled = pet_model.complete(frame)
    assert warnings[0].filename == __file__
    assert 1 <= filled["weight"].iloc[1] <= 7
    expected = frame.assign(
        walks=pd.array([True, False], dtype="boolean"),
        legs=pd.array([4, 2], dtype="Int64"),
        weight=np.float32([23.4, filled["weight"].iloc[1]]),
        kind=pd.Categorical(["dog", "bird"], ["bird", "dog"]),
    )
    pd.testing.assert_frame_equal(filled, expected)
    pd.testing.assert_frame_equal(frame, before)


def test_dates_durations_and_codes_come_back_as_such(random):
    group = np.arange(300) % 3
    days = pd.to_timedelta(100 * group + random.integers(10, size=300), unit="D")
    frame = pd.DataFrame(
        {
            "group": np.array(["a", "b", "NA"])[group],
            "code": pd.Categorical(np.array([10, 5, 70])[group]),
            "day": pd.Timestamp("2020-01-01") + days,
            "time": pd.Timestamp("2020-01-01 08:30", tz="Asia/Tokyo") + days,
            "wait": days,
        }
    )
    model = bndbm.DBM(hidden=[16]).fit(frame, epochs=200)
    assert "code   category" in model.describe_columns()
    for name in frame:
        gappy = frame[:3].copy()
        gappy.loc[2, name] = None
        filled = model.complete(gappy)
        assert filled.dtypes.equals(frame.dtypes)
        found, truth = filled.loc[2, name], frame.loc[2, name]
        assert found == truth or abs(found - truth) < pd.Timedelta(days=40)


def test_samples_are_a_frame_like_the_data(pet_model, pets):
    dogs = pet_model.sample(150, 200, given={"kind": "dog"})
    assert dogs.dtypes.equals(pets.dtypes)
    # A third of all pets walk, and the standard error is 0.04.
    assert (dogs["kind"] == "dog").all() and dogs["walks"].mean() > 0.53


def test_odd_rows_score_low_and_calls_agree(pet_model, pets):
    scores = pet_model.score(pets)
    assert pet_model.score(pets[:1].assign(weight=24.0)) < scores.quantile(0.05)
    assert pet_model.score(pets[:9]).tolist() == pytest.approx(scores[:9].tolist(), abs=1e-4)
    assert pet_model(pet_model.encode(pets)).equal(pet_model(pets))


def test_a_file_is_filled_into_a_file(pet_model, pets):
    pets[:3].assign(kind=None).to_csv("gaps.csv", index=False)
    pet_model.complete("gaps.csv", out="filled.csv")
    pd.testing.assert_frame_equal(pd.read_csv("filled.csv"), pets[:3])


def test_messages_speak_of_rows_and_keywords(pets):
    with pytest.raises(bndbm.Error, match="leave out the sizes"):
        bndbm.DBM([4, 8]).fit(pets)
    pets["weight"] = pets["weight"].astype(object)
    pets.loc[4, "weight"] = "heavy"
    with pytest.raises(
        bndbm.Error, match="row 5, column 2.*types={'weight': 'category'} or ignore"
    ):
        bndbm.DBM().fit(pets)


def test_sequences_are_lists_of_text(random):
    family = ["".join(random.choice(list("DEKR"), 8)) for _ in range(400)]
    family = [letters + {"D": "K", "E": "K"}.get(letters[1], "E") for letters in family]
    model = bndbm.DBM(hidden=[16]).fit(family, epochs=150)
    assert model.couplings().argmax() in (1 * 9 + 8, 8 * 9 + 1)
    assert model.complete(["DDDDDDDDX"]) == ["DDDDDDDDK"]
    assert {len(letters) for letters in model.sample(5, 10)} == {9}
    wild, mutant = model.score(["DDDDDDDDK", "DDDDDDDDE"])
    assert wild > mutant
