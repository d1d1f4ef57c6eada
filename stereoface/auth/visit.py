"""One face's stay before the cameras."""

from dataclasses import dataclass

from stereoface.auth.inspector import Finding
from stereoface.recognition.matcher import Member

GONE_S = 2.0  # without the face, after which a visit is over


@dataclass
class Visit:
    """`member` is who it is, if they were granted."""

    member: Member | None
    track: int | None
    seen_s: float

    def is_over(self, now_s: float) -> bool:
        return now_s - self.seen_s > GONE_S

    def continues_with(self, finding: Finding) -> bool:
        """Whether `finding` shows this visitor, which keeps the visit going."""
        if self.is_over(finding.time_s) or not finding.face:
            return False
        followed = finding.track == self.track
        if self.member and finding.resembles:
            # A poster of the member, once they have left, is not their visit.
            followed = finding.resembles == self.member and (followed or finding.identity is not None)
        if followed:
            self.track, self.seen_s = finding.track, finding.time_s
        return followed
