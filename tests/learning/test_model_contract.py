"""What the sentiment, quality and rating models must all do. Each inherits the same tests."""

import io
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from tests.learning.planted import AS_OF, REVIEWS, UNTIL, inputs_of, with_opinions
from yelp_pipeline.core.errors import PipelineError
from yelp_pipeline.core.resources import limits
from yelp_pipeline.evaluation.bootstrap import interval
from yelp_pipeline.quality.model import QualityModel
from yelp_pipeline.rating.model import RatingModel
from yelp_pipeline.sentiment.model import SentimentModel

ROWS = pd.DataFrame(REVIEWS[:300])


@pytest.fixture(scope="module")
def inputs(make_snapshot):
    return with_opinions(inputs_of(make_snapshot))


@pytest.fixture(scope="module")
def other_future(make_snapshot):
    """The same data until `UNTIL`, after which newcomers, whose ids sort first, hate everything."""
    changed = {"user_id": "a-newcomer", "stars": 1, "text": "superb lovely", "useful": 9}
    reviews = [row | changed if row["date"] >= str(UNTIL) else row for row in REVIEWS]
    return with_opinions(inputs_of(make_snapshot, reviews))


@pytest.fixture(scope="module")
def past(make_snapshot):
    return with_opinions(inputs_of(make_snapshot, as_of=UNTIL))


@pytest.fixture(scope="module")
def bare(make_snapshot):
    """A source with neither text nor votes."""
    reviews = [row | {"text": None, "useful": None} for row in REVIEWS[:400]]
    return with_opinions(inputs_of(make_snapshot, reviews))


@pytest.fixture(scope="class")
def model(request, inputs):
    return request.cls.kind.fitted_class.train(inputs, UNTIL).with_features(inputs)


class ModelContract:
    kind: type
    columns: tuple

    def assert_in_range(self, answers):
        assert list(answers) == list(self.columns)
        assert (answers.dtypes == np.float64).all()
        for name, column in answers.items():
            assert column.between(*((1, 5) if "stars" in name else (0, 1))).all()

    def test_it_answers_each_row_under_its_index(self, model):
        rows = ROWS.set_axis(np.arange(len(ROWS))[::-1] // 2)
        answers = model.predict(rows)
        self.assert_in_range(answers)
        assert answers.index.equals(rows.index)
        assert np.array_equal(answers, model.predict(ROWS))
        assert (answers.nunique() > 20).all()

    def test_the_required_columns_are_enough(self, model):
        self.assert_in_range(model.predict(ROWS[list(self.kind.required)]))

    def test_unknown_ids_and_nulls_get_an_answer(self, model):
        odd = {"user_id": "é\ud83d", "business_id": "", "text": ""}
        rows = [self.kind.example, dict.fromkeys(self.kind.example), odd]
        self.assert_in_range(model.predict(pd.DataFrame(rows, dtype=object)))

    def test_no_rows_give_no_answers(self, model):
        answers = model.predict(ROWS.iloc[:0])
        assert answers.shape == (0, len(self.columns))

    def test_an_answer_does_not_depend_on_the_other_rows(self, model):
        alone = pd.concat([model.predict(ROWS.iloc[[row]]) for row in range(5)])
        assert_frame_equal(alone, model.predict(ROWS).head(5), check_exact=True)

    def test_a_loaded_model_is_the_same(self, model, inputs, tmp_path):
        model.save(tmp_path)
        loaded = self.kind.load(tmp_path)
        assert_frame_equal(loaded.predict(ROWS), model.predict(ROWS), check_exact=True)
        assert np.array_equal(
            loaded.fitted.evaluate(inputs, UNTIL).scores,
            model.fitted.evaluate(inputs, UNTIL).scores,
        )
        suffixes = {path.suffix for path in tmp_path.rglob("*") if path.is_file()}
        assert suffixes <= {".npy", ".json", ".arrow", ".ubj"}

    @pytest.mark.parametrize("threads", [1, 3])
    def test_the_thread_count_changes_nothing(self, model, inputs, threads, monkeypatch):
        monkeypatch.setattr(limits, "threads", threads)
        again = self.kind.fitted_class.train(inputs, UNTIL).with_features(inputs)
        assert_frame_equal(again.predict(ROWS), model.predict(ROWS), check_exact=True)

    def test_trainings_in_threads_of_one_process_do_not_meet(self, model, inputs):
        with ThreadPoolExecutor(2) as pool:
            trained = list(pool.map(self.kind.fitted_class.train, [inputs] * 2, [UNTIL] * 2))
        for again in trained:
            assert np.array_equal(again.with_features(inputs).predict(ROWS), model.predict(ROWS))

    def test_training_sees_no_future(self, model, inputs, other_future):
        other = self.kind.fitted_class.train(other_future, UNTIL).with_features(inputs)
        assert_frame_equal(other.predict(ROWS), model.predict(ROWS), rtol=1e-6)

    def test_it_beats_its_baseline_and_shows_how(self, model, inputs):
        evaluation = model.fitted.evaluate(inputs, UNTIL)
        assert interval(evaluation.scores - evaluation.baseline).low > 0
        assert "metro" in evaluation.slices
        assert {len(labels) for labels in evaluation.slices.values()} == {len(evaluation.scores)}
        for name, value in evaluation.metrics.items():
            assert re.fullmatch(r"[\w/]+", name) and np.isfinite(value)
        evaluation.plots["calibration"].savefig(io.BytesIO(), dpi=20)

    def test_the_features_that_it_holds_do_not_reach_its_evaluation(self, model, inputs, past):
        stale = model.fitted.with_features(past).fitted.evaluate(inputs, UNTIL)
        assert np.array_equal(stale.scores, model.fitted.evaluate(inputs, UNTIL).scores)

    def test_an_empty_window_gives_an_empty_evaluation(self, model, inputs):
        evaluation = model.fitted.evaluate(inputs, AS_OF)
        assert len(evaluation.scores) == len(evaluation.baseline) == 0

    def test_a_source_without_text_or_votes_gives_a_model(self, bare, tmp_path):
        self.kind.fitted_class.train(bare, UNTIL).with_features(bare).save(tmp_path)
        loaded = self.kind.load(tmp_path)
        assert loaded.predict(ROWS).shape == (len(ROWS), len(self.columns))
        assert bool(len(loaded.fitted.evaluate(bare, UNTIL).scores)) == (self.kind is RatingModel)

    def test_a_few_days_of_reviews_give_a_model(self, inputs):
        early = date.fromisoformat(min(row["date"] for row in REVIEWS)) + timedelta(40)
        self.assert_in_range(
            self.kind.fitted_class.train(inputs, early).with_features(inputs).predict(ROWS)
        )

    def test_too_little_data_is_refused_with_the_fix(self, inputs):
        with pytest.raises(PipelineError, match=r"Too little data.*longer history"):
            self.kind.fitted_class.train(inputs, date(2010, 1, 1))


class TestSentiment(ModelContract):
    kind = SentimentModel
    columns = ("positive_probability", "estimated_stars")


class TestQuality(ModelContract):
    kind = QualityModel
    columns = ("quality",)


class TestRating(ModelContract):
    kind = RatingModel
    columns = ("predicted_stars",)
