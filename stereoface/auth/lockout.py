"""Delays after repeated failures, kept in the database so that they survive a restart."""

import math
import time
from dataclasses import dataclass, replace

import sqlalchemy as sa

from stereoface.auth.attempt import Decision, Outcome
from stereoface.database import failures, people
from stereoface.recognition.gallery import Gallery, Who

FREE_FAILURES = 5
_RIG = "rig"


@dataclass(frozen=True)
class _Policy:
    """The delay doubles with each further failure. The count is forgotten after `memory_s` without one."""

    first_delay_s: float
    max_delay_s: float
    memory_s: float

    def delay_s(self, tally: int) -> float:
        if tally < FREE_FAILURES:
            return 0.0
        return min(self.first_delay_s * 2 ** min(tally - FREE_FAILURES, 30), self.max_delay_s)


_MEMBER_POLICY = _Policy(first_delay_s=30, max_delay_s=3600, memory_s=86400)
# Anyone can show an unknown face, so this must never keep members out for long.
_RIG_POLICY = _Policy(first_delay_s=5, max_delay_s=30, memory_s=600)


def settle(gallery: Gallery, decision: Decision, method: str | None = None) -> Decision:
    """The decision that stands once lockouts and limits are applied, counted and written to the audit trail."""
    if decision.outcome is Outcome.NO_FACE:
        return decision
    with gallery.database.transaction() as connection:
        settled = decision
        if decision.outcome not in (Outcome.UNSURE, Outcome.LOCKED):
            settled = _apply(gallery, connection, decision)
        name = ", ".join(member.name for member in decision.members) or None
        details = [settled.reason]
        if settled.outcome is not decision.outcome:
            details.append(f"otherwise {decision.outcome}")
        if decision.origin:
            details.append(f"{decision.origin.value} source")
        if method:
            details.append(f"by {method}")
        gallery.audit.add(connection, settled.outcome, name, "; ".join(details))
    return settled


def locked(gallery: Gallery, decision: Decision) -> Decision | None:
    """The refusal that `settle` would make of this decision now, if any. Counts nothing."""
    with gallery.database.transaction() as connection:
        return _refusal(gallery, connection, decision, _standings(connection, decision))


def unlock(gallery: Gallery, name: Who | None = None) -> None:
    """Forget this door's count of the rig's failures, and of one person's or, with no name, everyone's."""
    member = None if name is None else gallery.member(name)
    with gallery.following(), gallery.database.transaction() as connection:
        connection.execute(failures.delete().where(failures.c.subject.in_([member.id, _RIG]) if member else sa.true()))
        gallery.audit.add(connection, "unlocked", member.name if member else None)


def _apply(gallery: Gallery, connection: sa.Connection, decision: Decision) -> Decision:
    member_ids = [member.id for member in decision.members]
    standings = _standings(connection, decision)
    if not decision.granted:
        # Each is charged on its own, so that showing a locked member's photo does not shield another's.
        for subject in member_ids + [_RIG] * decision.stranger:
            tally, wait_s = standings[subject]
            if wait_s <= 0:
                connection.execute(failures.delete().where(failures.c.subject == subject))
                connection.execute(failures.insert().values(subject=subject, tally=tally + 1, last_at_s=time.time()))
    # The same answer for a live face and a spoof, so that a locked door tells an attacker nothing.
    if (refusal := _refusal(gallery, connection, decision, standings)) is not None:
        return refusal
    if decision.granted:
        if not connection.scalar(sa.select(people.c.id).where(people.c.id == member_ids[0])):
            return replace(decision, outcome=Outcome.UNKNOWN, reason="removed from the gallery during the attempt")
        if decision.is_late:
            return replace(decision, outcome=Outcome.UNSURE, reason="the decision took too long: try again")
        connection.execute(failures.delete().where(failures.c.subject.in_(standings)))
    return decision


def _refusal(
    gallery: Gallery, connection: sa.Connection, decision: Decision, standings: dict[str, tuple[int, float]]
) -> Decision | None:
    if barred := gallery.why_barred(connection, decision.members):
        return replace(decision, outcome=Outcome.LOCKED, reason=barred)
    wait_s = max(wait_s for _, wait_s in standings.values())
    reason = f"too many failed attempts: wait {math.ceil(wait_s)} s"
    return replace(decision, outcome=Outcome.LOCKED, reason=reason) if wait_s > 0 else None


def _standings(connection: sa.Connection, decision: Decision) -> dict[str, tuple[int, float]]:
    subjects = _RIG, *(member.id for member in decision.members)
    return {subject: _standing(connection, subject) for subject in subjects}


def _standing(connection: sa.Connection, subject: str) -> tuple[int, float]:
    """The failures that still count, and the seconds left to wait."""
    policy, now_s = _RIG_POLICY if subject == _RIG else _MEMBER_POLICY, time.time()
    own = failures.c.subject == subject
    # A clock that was set back restarts the delay, rather than stretching it by the difference.
    connection.execute(failures.update().where(own, failures.c.last_at_s > now_s).values(last_at_s=now_s))
    row = connection.execute(failures.select().where(own)).first()
    if row is None or now_s - row.last_at_s > policy.memory_s:
        return 0, 0.0
    return row.tally, row.last_at_s + policy.delay_s(row.tally) - now_s
