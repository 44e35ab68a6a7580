"""What this process counts. No label names a repository or a person, so `/metrics` can stay open."""

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector

REGISTRY = CollectorRegistry()
ProcessCollector(registry=REGISTRY)

WEBHOOKS = Counter("lamplighter_webhooks", "Webhook requests, by answer.", ["status"], registry=REGISTRY)
RECOVERED = Counter(
    "lamplighter_recovered_deliveries", "Missed deliveries taken from the App's log.", registry=REGISTRY
)
WORK = Counter(
    "lamplighter_work", "Runs of tasks, by how they ended.", ["task", "outcome"], registry=REGISTRY
)
WORK_SECONDS = Histogram(
    "lamplighter_work_seconds",
    "How long runs of tasks took.",
    ["task"],
    buckets=(0.01, 0.1, 0.5, 2, 10, 60, 300),
    registry=REGISTRY,
)
GITHUB_REQUESTS = Counter(
    "lamplighter_github_requests",
    "Requests to GitHub's API, by answer; 0 is none.",
    ["method", "status"],
    registry=REGISTRY,
)
LOG_LINES_LOST = Counter(
    "lamplighter_log_lines_lost", "Lines that the log did not take, as on a full disk.", registry=REGISTRY
)
