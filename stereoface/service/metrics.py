"""A station's counters, as Prometheus reads them. None holds a name."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from stereoface.auth.attempt import Outcome
from stereoface.service.station import Station


def registry_of(station: Station, tells_why: bool) -> CollectorRegistry:
    """Without `tells_why`, every denial is counted as one outcome, so that a kiosk cannot learn which it was."""
    registry = CollectorRegistry()
    registry.register(_StationCollector(station, tells_why))
    ProcessCollector(registry=registry)
    return registry


@dataclass(frozen=True)
class _StationCollector(Collector):
    station: Station
    tells_why: bool

    def collect(self) -> Iterator[Metric]:
        monitor, sharing = self.station.monitor, self.station.door.gallery.sharing
        yield GaugeMetricFamily("stereoface_ready", "Whether the door can decide.", self.station.is_ready())
        yield GaugeMetricFamily("stereoface_consoles", "Open preview streams.", monitor.scenes.listeners)
        yield CounterMetricFamily("stereoface_frames", "Frames taken from the cameras.", monitor.frames)
        yield CounterMetricFamily("stereoface_busy_seconds", "Time spent judging frames.", monitor.busy_s)
        decisions = CounterMetricFamily("stereoface_decisions", "Decisions.", labels=["outcome"])
        counts: Counter[str] = Counter()
        for outcome in Outcome:
            counts[outcome if self.tells_why or outcome is Outcome.GRANTED else "denied"] += monitor.outcomes[outcome]
        for label, count in counts.items():
            decisions.add_metric([label], count)
        yield decisions
        failures = CounterMetricFamily("stereoface_action_failures", "Actions that failed.", labels=["action"])
        for action in ("relay", "command", "MQTT"):
            failures.add_metric([action.lower()], self.station.actions.failures[action])
        yield failures
        if sharing:
            yield GaugeMetricFamily("stereoface_database_up", "Whether the shared database answers.", not sharing.fault)
