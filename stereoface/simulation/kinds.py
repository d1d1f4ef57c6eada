"""Everything that the simulator can put before the cameras."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum

from numpy.random import Generator

from stereoface.simulation import props
from stereoface.simulation.people import Person
from stereoface.simulation.surface import Surface

LIVE = "live"


class Group(Enum):
    LIVE = "live"
    SHEET = "sheets and screens"
    SHAPED = "prints with a nose"
    VIEWS = "views that do not correspond"
    STRANGER = "a live stranger with a member's photo"
    UNSEEN = "what shape cannot give away"


@dataclass(frozen=True)
class Display:
    """What is shown. `scale` is the face's size against life, and `reach` widens the rendered window.

    `second` is what the second camera sees instead, and `then` what both see in every other frame.
    """

    surfaces: list[Surface]
    scale: float = 1.0
    reach: tuple[float, float] = (1.0, 1.0)
    second: list[Surface] | None = None
    then: list[Surface] | None = None
    tilted: bool = False
    waved: bool = False
    one_camera: bool = False
    covered: bool = False
    replayed: bool = False


@dataclass(frozen=True)
class Kind:
    """`show` takes the member, a function that casts a stranger, and the random stream."""

    group: Group
    show: Callable[[Person, Callable[[], Person], Generator], Display]


def _sized(surface: Surface, rng: Generator) -> Display:
    scale = rng.uniform(0.85, 1.15)
    return Display([replace(surface, vertices_mm=surface.vertices_mm * scale)], scale)


def _print(relief: props.Relief, *, tilted: bool = False) -> Kind:
    return Kind(
        Group.SHEET, lambda member, _, rng: replace(_sized(props.printed(member, relief, rng), rng), tilted=tilted)
    )


def _screen(size_mm: tuple[float, float], scales: tuple[float, float]) -> Kind:
    def show(member: Person, _: Callable[[], Person], rng: Generator) -> Display:
        scale = rng.uniform(*scales)
        return Display(props.screen(member, size_mm, scale, rng), scale)

    return Kind(Group.SHEET, show)


def _any_print(member: Person, rng: Generator) -> Surface:
    return props.printed(member, props.curved if rng.random() < 0.5 else props.flat, rng)


def _worn(member: Person, cast: Callable[[], Person], rng: Generator) -> Display:
    wearer = cast()
    return Display([wearer.surfaces[0], props.worn(member, wearer, rng)])


def _two_pictures(member: Person, cast: Callable[[], Person], rng: Generator) -> Display:
    """The other picture is of someone else, or is the member's own, warped to fake some parallax."""
    first = _any_print(member, rng)
    other = props.printed(member, props.crumpled, rng) if rng.random() < 0.4 else _any_print(cast(), rng)
    return Display([first], second=[other])


def _beside(member: Person, cast: Callable[[], Person], rng: Generator) -> Display:
    offset_mm = (rng.choice([-1, 1]) * rng.uniform(150, 190), rng.normal(0, 15), rng.normal(0, 35))
    stranger = [each.moved(offset_mm) for each in cast().surfaces]
    return Display([props.cut_out(member, rng), *stranger], reach=(2.4, 1.1))


def _behind(member: Person, cast: Callable[[], Person], rng: Generator) -> Display:
    offset_mm = (rng.uniform(-130, 130), rng.uniform(0, 130), -rng.uniform(70, 160))
    stranger = [each.moved(offset_mm) for each in cast().surfaces]
    return Display([props.cut_out(member, rng), *stranger], reach=(1.7, 1.6))


KINDS: dict[str, Kind] = {
    LIVE: Kind(Group.LIVE, lambda member, _, rng: Display(member.surfaces)),
    "flat": _print(props.flat),
    "tilted": _print(props.flat, tilted=True),
    "curved": _print(props.curved),
    "folded": _print(props.folded),
    "crumpled": _print(props.crumpled),
    "domed": _print(props.domed),
    "cutout": Kind(Group.SHEET, lambda member, _, rng: _sized(props.cut_out(member, rng), rng)),
    "waved": Kind(Group.SHEET, lambda member, _, rng: Display([_any_print(member, rng)], reach=(1.3, 1), waved=True)),
    "phone": _screen((72, 155), (0.35, 0.55)),
    "tablet": _screen((170, 240), (0.7, 1.1)),
    "monitor": _screen((530, 300), (0.85, 1.5)),
    "worn": Kind(Group.SHAPED, _worn),
    "paper-nose": Kind(Group.SHAPED, lambda member, _, rng: _sized(props.with_paper_nose(member, rng), rng)),
    "two-pictures": Kind(Group.VIEWS, _two_pictures),
    "one-camera": Kind(Group.VIEWS, lambda member, _, rng: Display(member.surfaces, one_camera=True)),
    "covered": Kind(Group.VIEWS, lambda member, _, rng: Display(member.surfaces, covered=True)),
    "stranger-beside": Kind(Group.STRANGER, _beside),
    "stranger-behind": Kind(Group.STRANGER, _behind),
    "stranger-alternating": Kind(
        Group.STRANGER, lambda member, cast, rng: Display([_any_print(member, rng)], then=cast().surfaces)
    ),
    "replica": Kind(Group.UNSEEN, lambda member, _, rng: Display([replace(member.surfaces[0], gloss=0.02)])),
    "stereo-replay": Kind(Group.UNSEEN, lambda member, _, rng: Display(member.surfaces, replayed=True)),
}
