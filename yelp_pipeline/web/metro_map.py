"""A map of a user's visits and list, over the metro's restaurants. A point is a complex x + iy."""

from collections.abc import Sequence

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes

from yelp_pipeline.core.geo import KM_PER_DEGREE
from yelp_pipeline.snapshot.tables import LIKED_STARS
from yelp_pipeline.web.cached_release import CachedRelease, Row
from yelp_pipeline.web.charts import COLOURS, as_svg, canvas
from yelp_pipeline.web.users import LocatedBusiness, User

WIDTH, HEIGHT = 440, 380
MIN_SPAN_KM = 3.0
PIN_SIZE = 20
SCALES_KM = np.array([0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500])


class Projection:
    """An equirectangular projection from degrees to pixels, scaled so that the given points fit."""

    def __init__(self, points: np.ndarray) -> None:
        low = complex(points.real.min(), points.imag.min())
        high = complex(points.real.max(), points.imag.max())
        self.centre = (low + high) / 2
        self.cos_latitude = np.cos(np.radians(self.centre.imag))
        span = (high - low) * KM_PER_DEGREE
        width_km, height_km = span.real * self.cos_latitude, max(span.imag, MIN_SPAN_KM)
        self.km_per_pixel = 1.25 * max(width_km / WIDTH, height_km / HEIGHT)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        km = (points - self.centre) * KM_PER_DEGREE
        pixels = (km.real * self.cos_latitude + 1j * km.imag) / self.km_per_pixel
        return np.asarray(pixels + complex(WIDTH, HEIGHT) / 2)


def draw_map(release: CachedRelease, user: User) -> Markup | None:
    """None when nothing in the list has coordinates."""
    listed = [row for row in user.recommendations if row.latitude is not None]
    visits = [each for each in user.history if each.in_home_metro and each.latitude is not None]
    if not listed:
        return None
    places, visited = degrees(listed), degrees(visits)
    project = Projection(np.append(places, without_outliers(visited, places.mean())))
    rated = [(each, each.stars if each.is_restaurant else None) for each in visits]
    markers = {
        ("s", "muted"): [each for each, stars in rated if not stars],
        ("v", "bad"): [each for each, stars in rated if stars and stars < LIKED_STARS],
        ("^", "good"): [each for each, stars in rated if stars and stars >= LIKED_STARS],
    }
    with release.connection.cursor() as cursor:
        metro = cursor.execute("FROM metro_coordinates(?)", [listed[0].business_id]).fetchnumpy()
    with canvas(WIDTH, HEIGHT) as axes:
        axes.set(xlim=(0, WIDTH), ylim=(0, HEIGHT))
        axes.set_axis_off()
        draw_dots(axes, project(metro["longitude"] + 1j * metro["latitude"]))
        for (marker, colour), some in markers.items():
            at = project(degrees(some))
            at = at[is_inside(at)]
            style: Row = {"color": COLOURS[colour], "mec": COLOURS["card"], "mew": 0.7}
            axes.plot(at.real, at.imag, marker, markersize=6 if marker == "s" else 9, **style)
        draw_pins(axes, [row.rank for row in listed], project(places), project(visited))
        draw_scale(axes, project.km_per_pixel)
        if outside := np.count_nonzero(~is_inside(project(visited))):
            axes.text(WIDTH - 8, 10, f"visits further out: {outside}", ha="right")
        return as_svg(axes, "The user's visits and recommendations, among the metro's restaurants")


def degrees(places: Sequence[LocatedBusiness]) -> np.ndarray:
    return np.array([complex(each.longitude or 0, each.latitude or 0) for each in places], complex)


def without_outliers(points: np.ndarray, centre: complex) -> np.ndarray:
    """Drop distant points, because one would squeeze all the others into a corner."""
    if not len(points):
        return points
    distances = np.abs(points - centre)
    return np.asarray(points[distances <= 1.5 * np.quantile(distances, 0.85)])


def is_inside(at: np.ndarray) -> np.ndarray:
    """Whether a pin at each pixel would show whole."""
    across, up = np.abs(at.real - WIDTH / 2), np.abs(at.imag - HEIGHT / 2)
    return np.asarray((across < (WIDTH - PIN_SIZE) / 2) & (up < (HEIGHT - PIN_SIZE) / 2))


def draw_dots(axes: Axes, points: np.ndarray) -> None:
    """Draw the dots as one broken line, because thousands of markers are slow to render."""
    dots = np.unique(np.round(points[is_inside(points)] / 2) * 2)
    line = np.column_stack([dots, dots + 0.5, np.full(len(dots), np.nan)]).ravel()
    style: Row = {"color": COLOURS["faint"], "linewidth": 2.5, "solid_capstyle": "round"}
    axes.plot(line.real, line.imag, snap=False, **style)


def draw_pins(axes: Axes, ranks: list[int], places: np.ndarray, visits: np.ndarray) -> None:
    for rank, place, pin in zip(ranks, places, place_pins(places, visits), strict=True):
        stem = np.array([place, pin])
        style: Row = {"color": COLOURS["accent"], "linewidth": 1, "markersize": 4}
        axes.plot(stem.real, stem.imag, "o-", **style)
        style = {"color": COLOURS["accent"], "mec": COLOURS["card"], "markersize": PIN_SIZE}
        axes.plot(pin.real, pin.imag, "o", gid=f"pin-{rank}", zorder=3, **style)
        style = {"color": COLOURS["card"], "weight": "bold", "ha": "center", "zorder": 4}
        axes.text(pin.real, pin.imag - 4, str(rank), **style)


def place_pins(places: np.ndarray, visits: np.ndarray) -> np.ndarray:
    """The spot nearest to each place at which its pin hides no other pin, and few visits."""
    ring = np.exp(1j * np.pi * (0.5 + np.arange(16) / 8))
    offsets = np.append(0, np.outer(np.arange(2, 9) * PIN_SIZE / 2.5, ring))
    pins = np.empty(0, complex)
    for place in places:
        spots = place + offsets
        clashes = (np.abs(spots[:, None] - pins) < PIN_SIZE + 1).sum(axis=1) + ~is_inside(spots)
        hidden = (np.abs(spots[:, None] - visits) < PIN_SIZE * 0.7).sum(axis=1)
        pins = np.append(pins, spots[np.argmin(1000 * clashes + 20 * hidden + np.abs(offsets))])
    return pins


def draw_scale(axes: Axes, km_per_pixel: float) -> None:
    km = SCALES_KM[np.abs(SCALES_KM / km_per_pixel - WIDTH / 6).argmin()]
    axes.plot([12, 12 + km / km_per_pixel], [10, 10], color=COLOURS["text"], linewidth=1.5)
    axes.text(12, 16, f"{km:g} km", color=COLOURS["text"])
