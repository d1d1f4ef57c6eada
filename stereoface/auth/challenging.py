"""What the light challenge makes of an attempt that would otherwise be granted."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import replace

from stereoface.auth.attempt import Decision, Outcome
from stereoface.auth.inspector import Finding
from stereoface.auth.lockout import locked, settle
from stereoface.capture.frame import Origin, StereoFrame
from stereoface.errors import CameraLostError, SourceError
from stereoface.implicit.challenge import Challenge
from stereoface.recognition.gallery import Gallery


def challenged(
    challenge: Challenge, gallery: Gallery, frames: Iterator[StereoFrame], grant: Decision, last: Finding
) -> Decision:
    assert last.embedding is not None, "a grant ends on a recognised frame"
    # Flashing at a locked door would tell an attacker that the spoof had passed.
    if (refusal := locked(gallery, grant)) is not None:
        return refusal
    if reason := challenge.why_unready(frames):
        return replace(grant, outcome=Outcome.UNSURE, reason=reason)
    # Every failure counts, or an attacker could leave or cut the stream when the first flashes go wrong.
    failed = replace(grant, outcome=Outcome.SPOOF, reason="failed the challenge")
    try:
        failure = challenge.failure(frames, last.embedding)
    except CameraLostError:
        settle(gallery, failed)
        raise
    return replace(failed, reason=f"{failed.reason}: {failure}") if failure else replace(grant, made_s=time.monotonic())


def only_live(frames: Iterable[StereoFrame]) -> Iterator[StereoFrame]:
    for frame in frames:
        if frame.origin is not Origin.LIVE:
            raise SourceError("Files cannot answer the challenge. Give live cameras, or leave out --challenge.")
        yield frame
