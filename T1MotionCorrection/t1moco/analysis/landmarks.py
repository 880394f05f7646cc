"""Each slice's level and RV insertion point: given by the user, proposed, or left open for the user to give."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from t1moco.analysis.axes import Axes
from t1moco.analysis.choices import Choices, Level, Point
from t1moco.analysis.clues import Clues, Sighting
from t1moco.analysis.levels import level_in, levels_by_look, propose_levels
from t1moco.analysis.polar import Ring, turn
from t1moco.analysis.right_ventricle import Arc, find_arc
from t1moco.errors import InputError
from t1moco.geometry import Geometry

GIVEN, PROPOSED = "given", "proposed"
LARGEST_TWIST = 35.0  # degrees between a slice's RV and that of the stack
_SEPTUM_SPAN = 120.0
_LEAST_SEPTUM_CHANCE = 0.6
_LEAST_ODDS, _ODDS_AGAINST_AXES, _MOST_ODDS = 3.0, 50.0, 100.0  # of which insertion point is the anterior


@dataclass(frozen=True)
class Landmarks:
    """Of one slice that shows the left ventricle. What is None could not be found reliably."""

    centre: Point
    level: Level | None = None
    level_source: str | None = None
    insertion: Point | None = None
    """The anterior RV insertion point."""
    insertion_source: str | None = None
    """`given`, `proposed`, or the slice whose direction was taken."""
    clockwise: bool | None = None
    """On screen, from the anterior wall to the septum."""
    septum_angle: float | None = None
    """The septum's middle, which the RV shows even where anterior and inferior can't be told apart."""
    inferior_insertion: Point | None = None

    def insertion_angles(self, ring: Ring) -> tuple[float, float] | None:
        """The anterior insertion point's and, a usual septum further on, the inferior one's. None if either is open."""
        if self.insertion is None or self.clockwise is None:
            return None
        anterior = ring.angle(self.insertion)
        return anterior, anterior + (1 if self.clockwise else -1) * _SEPTUM_SPAN

    def __str__(self) -> str:
        level = f"{self.level} ({self.level_source})" if self.level else "not known"
        point = "not known"
        if self.insertion:
            point = f"column {self.insertion[0]:.0f}, row {self.insertion[1]:.0f} ({self.insertion_source})"
        return f"Level: {level}. Anterior RV insertion point: {point}."


def find_landmarks(
    t1: np.ndarray, rings: Mapping[int, Ring], blood: np.ndarray, geometry: Geometry, choices: Choices, clues: Clues
) -> dict[int, Landmarks]:
    axes = Axes.find(geometry)
    seen = {k: each for k, each in clues.sightings.items() if k in rings}
    arcs = _agreeing({k: _arc(each) for k, each in seen.items() if each.septum_chance >= _LEAST_SEPTUM_CHANCE})
    odds = float(np.prod([_odds_of_clockwise(seen[k]) for k in arcs]))
    if not arcs:
        usual = axes.septum_angle if axes else None
        arcs = _agreeing({k: arc for k, ring in rings.items() if (arc := find_arc(t1[k], ring, blood[k], usual))})
    given = {k: _given_angle(rings[k], point, k) for k, point in choices.insertions.items() if k in rings}
    clockwise = _direction(given, rings, arcs, axes, choices, odds)
    sense = 1 if clockwise else -1
    own = {k: arc.middle - sense * arc.width / 2 for k, arc in arcs.items() if clockwise is not None} | given
    named = level_in(clues.name) if len(t1) == 1 else None
    levels = {0: named} if named else propose_levels(rings, geometry, axes) or levels_by_look(seen)
    levels |= {k: Level(level) for k, level in choices.levels.items()}

    found = {}
    for k, ring in rings.items():
        insertion = source = septum = inferior = None
        if own:
            lender = k if k in own else _nearest(given or own, k)
            insertion = choices.insertions[k] if k in given else ring.point(own[lender])
            source = f"as in slice {lender + 1}" if lender != k else GIVEN if k in given else PROPOSED
            if clockwise is not None:
                septum = own[lender] + sense * 60
                width = arcs[lender].width if lender in arcs else 120
                inferior = choices.inferior_insertions.get(k) or ring.point(own[lender] + sense * width)
        elif arcs:
            septum = arcs[_nearest(arcs, k)].middle
        level_source = GIVEN if k in choices.levels else PROPOSED if k in levels else None
        found[k] = Landmarks(ring.centre, levels.get(k), level_source, insertion, source, clockwise, septum, inferior)
    return found


def _arc(seen: Sighting) -> Arc:
    span = turn(seen.anterior, seen.inferior)
    return Arc(seen.anterior + span / 2, abs(span))


def _odds_of_clockwise(seen: Sighting) -> float:
    odds = (seen.order_chance + 1 / _MOST_ODDS) / (1 - seen.order_chance + 1 / _MOST_ODDS)
    return odds if turn(seen.anterior, seen.inferior) > 0 else 1 / odds


def _nearest(slices: Mapping[int, object], k: int) -> int:
    return min(slices, key=lambda other: abs(other - k))


def _given_angle(ring: Ring, point: Point, k: int) -> float:
    if np.hypot(*np.subtract(point, ring.centre) * ring.pixel_mm) < ring.radius_mm / 3:
        raise InputError(f"the insertion point of slice {k + 1} lies in the middle of the cavity; put it on the wall")
    return ring.angle(point)


def _agreeing(arcs: dict[int, Arc]) -> dict[int, Arc]:
    """The largest group that points one way, if it is most of them."""
    groups = [
        {k: arc for k, arc in arcs.items() if abs(turn(one.middle, arc.middle)) <= LARGEST_TWIST}
        for one in arcs.values()
    ]
    largest = max(groups, key=len, default={})
    return largest if 2 * len(largest) > len(arcs) else {}


def _direction(
    given: dict[int, float],
    rings: Mapping[int, Ring],
    arcs: dict[int, Arc],
    axes: Axes | None,
    choices: Choices,
    odds: float,
) -> bool | None:
    """Whether the septum follows the anterior insertion clockwise. Witnesses that disagree leave it open.

    `odds` are those that the images give. They yield to the user's points and, unless they are very high, to the axes.
    """
    inferior = {k: _given_angle(rings[k], point, k) for k, point in choices.inferior_insertions.items() if k in given}
    if inferior:
        turns = [turn(given[k], angle) for k, angle in inferior.items()]
    else:
        turns = [turn(angle, arcs[_nearest(arcs, k)].middle) for k, angle in given.items() if arcs]
    votes = {each > 0 for each in turns if 20 <= abs(each) <= 170}
    if not votes and max(odds, 1 / odds) >= (_ODDS_AGAINST_AXES if axes else _LEAST_ODDS):
        votes.add(odds > 1)
    if axes and not inferior:
        votes.add(axes.clockwise)
    return votes.pop() if len(votes) == 1 else None
