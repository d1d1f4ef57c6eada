"""The API's bodies."""

from dataclasses import asdict
from datetime import date, datetime
from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StrictBool

from stereoface.auth.attempt import Decision, Outcome
from stereoface.liveness import Verdict
from stereoface.recognition.access import MAX_DOORS
from stereoface.recognition.gallery import Person
from stereoface.service.monitor import Activity, Result
from stereoface.service.tokens import Role

Name = Annotated[str, Field(min_length=1, max_length=1000, description="Up to 200 characters once it is tidied.")]
Day = Annotated[date, BeforeValidator(lambda typed: date.fromisoformat(str(typed)))]  # and never a Unix time


class Problem(BaseModel):
    detail: str


class _Request(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class AttemptRequest(_Request):
    user: Name | None = Field(default=None, description="Compare with this person only.")


class EnrolmentRequest(_Request):
    name: Name
    replace: StrictBool = Field(default=False, description="Forget the face that this name has now.")


class CalibrationRequest(_Request):
    board: str | None = Field(default=None, max_length=20, description="Inner corners, such as 9x6; or find out.")
    square_mm: float = Field(default=25, ge=2, le=500)
    rotate: Literal[0, 90, 180, 270] | None = None


class PersonChange(_Request):
    """What is left out stays as it is."""

    name: Name = Field(default_factory=str)
    suspended: StrictBool = Field(default_factory=bool)
    until: Day | None = Field(default=None, description="Their last day, or null for none.")
    doors: list[Name] | None = Field(default=None, min_length=1, max_length=MAX_DOORS, description="Null for all.")


class PersonReply(BaseModel):
    id: str
    name: str
    templates: int
    enrolled: datetime
    suspended: bool
    until: date | None
    doors: list[str] | None

    @classmethod
    def of(cls, person: Person) -> Self:
        return cls.model_validate(vars(person) | asdict(person.access))


class DecisionReply(BaseModel):
    outcome: Outcome
    identity: str | None
    reason: str
    frames: int
    door: str
    time: datetime

    @classmethod
    def of(cls, decision: Decision, door: str, time: datetime) -> Self:
        return cls.model_validate(decision.summary() | {"door": door, "time": time})


class FindingReply(BaseModel):
    verdict: Verdict
    reason: str
    confidence: float | None
    distance_mm: float | None
    identity: str | None
    similarity: float | None


class CalibrationReply(BaseModel):
    """With the other keys of `stereoface calibrate --json`."""

    model_config = ConfigDict(extra="allow")

    verdict: Literal["good", "fair", "refused"]
    baseline_mm: float | None
    epipolar_error_px: float | None
    pairs_used: int
    advice: str


class Health(BaseModel):
    ready: bool = Field(description="Whether frames are coming, and the door can decide.")


class Status(Health):
    door: str
    activity: Activity
    liveness: str
    faults: list[str]


class Greeting(BaseModel):
    """A decision as the person at the door may know it."""

    granted: bool
    text: str


class Goal(BaseModel):
    group: str
    name: str
    met: bool
    asked: bool


class Detail(BaseModel):
    """For the admin only, since a running score would help an attacker to aim."""

    fault: str | None
    finding: FindingReply | None
    evidence: str | None = Field(description="The depth map, as a data URL.")
    decisions: int = Field(description="How many there have been since the start.")
    progress: float
    pairs: int
    goals: list[Goal]
    result: Result | None


class Preview(BaseModel):
    role: Role
    controls: bool = Field(description="False under a command's --show.")
    door: str
    ready: bool
    activity: Activity
    pictures: list[str] = Field(description="Data URLs. Empty if there is no new frame.")
    box: list[float] | None = Field(description="The face's left, top, right and bottom, from 0 to 1.")
    advice: str
    greeting: Greeting | None
    detail: Detail | None
