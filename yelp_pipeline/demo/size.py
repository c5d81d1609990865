"""The size of each generated table, for a given number of reviews."""

from dataclasses import dataclass

from yelp_pipeline.core.errors import PipelineError

OFFICIAL_REVIEWS = 6_990_280
MIN_REVIEWS = 100
MAX_METROS = 500


@dataclass(frozen=True)
class DatasetSize:
    reviews: int
    tips: int
    users: int
    restaurants: int
    other_businesses: int
    metros: int
    days: int
    rare_words: int

    @classmethod
    def for_reviews(cls, reviews: int, metros: int | None = None) -> "DatasetSize":
        """Scale the official 2022 counts by powers of the ratio of `reviews` to the official one.

        The powers keep small data dense and recent enough to train on, with restaurants to spare.
        """
        if reviews < MIN_REVIEWS:
            cause = f"{reviews} reviews are too few."
            raise PipelineError(cause, f"Ask for {MIN_REVIEWS} or more.")

        def scaled(official: int, power: float) -> int:
            return round(official * (reviews / OFFICIAL_REVIEWS) ** power)

        size = cls(
            reviews=reviews,
            tips=scaled(908_915, 1),
            users=scaled(1_987_897, 1.05),
            restaurants=scaled(52_268, 0.68),
            other_businesses=scaled(98_078, 0.9),
            metros=scaled(11, 0.17) if metros is None else metros,
            days=scaled(6_180, 0.24),
            rare_words=scaled(700_000, 0.6),
        )
        most = min(MAX_METROS, size.other_businesses)
        if not 1 <= size.metros <= most:
            cause = f"{reviews:,} reviews cannot fill {size.metros} metros."
            raise PipelineError(cause, f"Ask for 1 to {most} metros.")
        return size
