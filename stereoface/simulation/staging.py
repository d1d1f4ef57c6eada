"""A kind and a number to a whole random shot: person, rig, pose, light and sensors."""

import zlib
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from stereoface.calibration.rig import Rig
from stereoface.liveness import MethodName
from stereoface.simulation.assets import FACE_SIZE_MM, SPLITS, Assets
from stereoface.simulation.kinds import KINDS, LIVE, Display
from stereoface.simulation.people import Person, draw_person
from stereoface.simulation.rigs import draw_rig, loosened, miscalibrated, window
from stereoface.simulation.scene import Lamp, Light, Scene
from stereoface.simulation.sensor import Sensor, draw_sensors
from stereoface.simulation.shot import Motion, Shot
from stereoface.simulation.surface import linear_from_image, unit

LIGHTS = {"even": 0.45, "side": 0.2, "dim": 0.13, "back": 0.12, "glare": 0.1}
MAX_SKEW_S = 0.033
_FARTHEST_STEP_MM = 9.5  # people stand out to where a pixel of disparity spans this much depth
_DISTANCE_RANGE_MM = (300.0, 1000.0)
# From eyes to mouth: half as fine again as each method samples
_RAYS_PER_FACE = {MethodName.DEPTH: 64, MethodName.DA3D: 56, MethodName.FLASH: 44}
_LAMP_STRENGTHS = (0.15, 4.0)
_WINDOW_FACES = np.array([1.6, 1.9])  # half the window's width and height


@dataclass(frozen=True)
class Staged:
    """A shot, its rig as calibration reported it, and the conditions that reports are split by."""

    shot: Shot
    rig: Rig
    member: Person
    display: Display
    light: str
    rng: Generator

    @property
    def distance_mm(self) -> float:
        return float(np.linalg.norm(self.shot.motion.rest[:3]))

    def retaken(self) -> "Staged":
        """The same scene through other sensors and another calibration, which needs no new rays."""
        sensors = _draw_sensors(self.member, self.display, self.light, self.shot.sensors[0].monochrome, self.rng)
        sensors = _one_sensor_twice(sensors, self.display, self.shot.lamp, self.rng) if self.shot.lamp else sensors
        return replace(self, shot=replace(self.shot, sensors=sensors), rig=miscalibrated(self.shot.rig, self.rng))


def stage(
    assets: Assets,
    kind: str,
    number: int,
    seed: int = 0,
    *,
    method: MethodName = MethodName.DEPTH,
    enrolling: int = 0,
    rig: Rig | None = None,
) -> Staged:
    """The same arguments give the same shot, and no two splits share a random stream.

    With `enrolling` 1, 2 and so on, that shot's member stands live before its rig at other times, in even light.
    `method` sets the equipment: a rigid rig, two loose cameras, or one camera and a lamp. `rig` replaces a random one.
    """
    key = [seed, SPLITS.index(assets.split), zlib.crc32(kind.encode()), number]
    lasting, rng = np.random.default_rng([*key, 1]), np.random.default_rng([*key, 2 + enrolling])
    drawn, monochrome = draw_rig(lasting, unlike_share=0 if kind == "one-camera" else 0.15), lasting.random() < 0.1
    rig = rig or (loosened(drawn, lasting) if method is MethodName.DA3D else drawn)
    member = draw_person(assets, lasting, rng)
    display = KINDS[LIVE if enrolling else kind].show(
        member, lambda: draw_person(assets, rng, rng, unlike=member.portrait.person), rng
    )
    light = "even" if enrolling else str(rng.choice(list(LIGHTS), p=list(LIGHTS.values())))
    sensors = _draw_sensors(member, display, light, monochrome, rng)
    skew_s = rng.uniform(-MAX_SKEW_S, MAX_SKEW_S) if display.waved or rng.random() < 0.6 else 0.0
    scenes = _scenes(display, assets, light, rng, shadows=method is MethodName.FLASH)
    motion = _draw_motion(rig, display, rng)
    motion = _as_coached(motion) if enrolling else motion
    shot = Shot(rig, scenes, motion, sensors, skew_s=skew_s, one_camera=display.one_camera)
    if method is MethodName.DA3D and display.waved and rng.random() < 0.7:
        shot = _turned_between_views(shot, rng)
    if method is MethodName.FLASH:
        lamp = _draw_lamp(lasting, rng)
        sensors = _one_sensor_twice(sensors, display, lamp, rng)
        shot = replace(shot, lamp=lamp, sensors=sensors, skew_s=rng.uniform(0.05, 0.25))
    shot = _windowed(shot, display, _RAYS_PER_FACE[method])
    return Staged(shot, miscalibrated(shot.rig, rng), member, display, light, rng)


def _refilmed(sensor: Sensor) -> Sensor:
    return replace(sensor, blur_px=1.4 * sensor.blur_px, noise=1.4 * sensor.noise, flare=sensor.flare + 0.005)


def _turned_between_views(shot: Shot, rng: Generator) -> Shot:
    """Loose cameras may be far out of step, and a sheet that turns meanwhile imitates a wide baseline."""
    sway = np.array([5, 5, 10, 0.1, rng.uniform(0.15, 0.45), 0.05])
    return replace(shot, motion=replace(shot.motion, sway=sway, rate_rad_s=rng.uniform(2, 4, 6)), skew_s=0.6)


def _draw_lamp(lasting: Generator, moment: Generator) -> Lamp:
    """Beside the lens, as on a phone, or up to 30 cm from it."""
    place_mm = unit(lasting.normal(0, (1, 0.6, 0.1))) * lasting.uniform(10, 300)
    return Lamp(place_mm, float(np.exp(moment.uniform(*np.log(_LAMP_STRENGTHS)))))


def _one_sensor_twice(
    sensors: tuple[Sensor, Sensor], display: Display, lamp: Lamp, rng: Generator
) -> tuple[Sensor, Sensor]:
    """Without and with the lamp. Automatic exposure makes up for none of it, or for some."""
    unlit = replace(sensors[0], contrast=rng.uniform(0, 0.5))
    made_up = rng.uniform(0, 1) * (rng.random() < 0.6)
    lit = replace(unlit, gain=tuple(np.array(unlit.gain) / (1 + lamp.strength) ** made_up))
    return unlit, sensors[1] if display.covered else lit


def _scenes(display: Display, assets: Assets, light: str, rng: Generator, shadows: bool) -> list[tuple[Scene, Scene]]:
    sideways = rng.choice([-1, 1]) * rng.uniform(1, 3) if light == "side" else rng.normal(0, 0.4)
    key = {"side": rng.uniform(0.6, 0.9), "glare": 0.85, "back": 0.1}.get(light, rng.uniform(0.1, 0.55))
    lamp = Light(unit(np.array([sideways, rng.normal(0.4, 0.35), 1])), key, shadows)
    picture = assets.backgrounds[rng.integers(len(assets.backgrounds))]
    strip = cv2.resize(picture, (1024, 512))[96:416]
    wall = linear_from_image(np.roll(strip, rng.integers(1024), axis=1)[:, :384].copy())
    wall *= rng.uniform(5, 12) if light == "back" else rng.uniform(0.3, 1.5)
    shine = 2.5 if light == "glare" else 1.0
    first, second, then = (
        surfaces and Scene([replace(each, gloss=each.gloss * shine) for each in surfaces], lamp, wall)
        for surfaces in (display.surfaces, display.second, display.then)
    )
    assert first
    return [(first, second or first)] + ([(then, then)] if then else [])


def _draw_sensors(
    member: Person, display: Display, light: str, monochrome: bool, rng: Generator
) -> tuple[Sensor, Sensor]:
    # Automatic exposure meters the whole scene, so it makes up for only half of a dark face.
    metered = (0.3 / ((member.skin_lightness + 16) / 116) ** 3) ** 0.5
    low, high = {"dim": (0.15, 0.45), "back": (0.25, 0.6), "glare": (0.9, 1.5)}.get(light, (0.55, 1.3))
    flare = rng.uniform(0.005, 0.03) if light == "back" else rng.uniform(0, 0.003)
    first, second = draw_sensors(metered * rng.uniform(low, high), light == "dim", flare, monochrome, rng)
    if display.covered:
        return first, replace(second, gain=(rng.uniform(0, 0.5) ** 2,) * 3, blur_px=25)
    # A replay was filmed once by the attacker, and again off the screens.
    return (_refilmed(first), _refilmed(second)) if display.replayed else (first, second)


def _draw_motion(rig: Rig, display: Display, rng: Generator) -> Motion:
    focal_px = min(*rig.first.focal_px, *rig.second.focal_px)
    farthest_mm = min(np.sqrt(_FARTHEST_STEP_MM * focal_px * rig.baseline_mm), _DISTANCE_RANGE_MM[1])
    # The whole head must fit in both views.
    fitting_mm = max(260 * each.focal_px[1] / each.size_px[1] for each in (rig.first, rig.second))
    nearest_mm = min(max(_DISTANCE_RANGE_MM[0], fitting_mm, 3 * rig.baseline_mm), 0.9 * farthest_mm)
    distance_mm = rng.uniform(nearest_mm, farthest_mm) * min(display.scale * 1.3, 1)
    ahead_of_second_mm = rig.second_centre_mm + rig.R_second_first[2] * distance_mm
    room_mm = (distance_mm * np.array(rig.first.size_px) / rig.first.focal_px / 2 - (130, 140)).clip(10)
    place_mm = ahead_of_second_mm[:2] / 2 + room_mm * rng.uniform(-0.6, 0.6, 2)
    angles_rad = np.radians(rng.normal(0, (8, 11, 5)))
    angles_rad[1] += 0.5 * rig.second_centre_mm[0] / distance_mm  # people look between the cameras
    if display.tilted:
        angles_rad[:2] = np.radians(rng.uniform(15, 45)) * unit(rng.normal(0, 1, 2))
    sway = np.abs(rng.normal(0, (7, 4, 7, 0.035, 0.05, 0.02)))
    rate_rad_s = rng.uniform(1, 4, 6)
    if display.waved:
        sway[[0, 4]], rate_rad_s[[0, 4]] = (rng.uniform(20, 50), rng.uniform(0, 0.3)), rng.uniform(6, 15)
    return Motion(np.r_[place_mm, distance_mm, angles_rad], sway, rate_rad_s, rng.uniform(0, 2 * np.pi, 6))


def _as_coached(motion: Motion) -> Motion:
    """`enroll` asks people to look at the cameras and turn their head a little."""
    rest = motion.rest * (1, 1, 1, 0.3, 0.3, 1)
    sway = np.r_[motion.sway[:3], np.radians((9, 15)), motion.sway[5]]
    return replace(motion, rest=rest, sway=sway, rate_rad_s=np.r_[motion.rate_rad_s[:3], 2.6, 1.7, 1])


def _windowed(shot: Shot, display: Display, rays_per_face: int) -> Shot:
    """Keep only the part of each sensor that sees the face, which is all that the methods need."""
    resting = replace(shot, motion=Motion(shot.motion.rest))
    cameras, zooms = [], []
    for side in (0, 1):
        looks_as = 0 if shot.one_camera else side
        centre_mm = resting.pose(looks_as, 0)[:, 3]
        centre_px = shot.camera(looks_as).pixels_from_points(centre_mm[None])[0]
        face_px = FACE_SIZE_MM * display.scale * shot.camera(looks_as).focal_px[1] / centre_mm[2]
        cameras.append(window(shot.camera(side), centre_px, face_px * _WINDOW_FACES * display.reach))
        zooms.append(rays_per_face / face_px)
    rig = shot.rig.model_copy(update={"first": cameras[0], "second": cameras[1]})
    return replace(shot, rig=rig, zooms=(zooms[0], zooms[1]))
