"""A profile whose true values the test knows, and the statistics that follow from them."""
import random
from dataclasses import dataclass, field


@dataclass
class Planted:
    """`values[metric][path]` and `calls[path]` list the exclusive value of each location."""

    locations: list
    values: dict
    calls: dict
    metadata: dict = field(default_factory=dict)
    params: dict = field(default_factory=dict)
    hosts: list = None
    shape: list = None
    coords: list = None

    @property
    def paths(self):
        return list(self.calls)

    @property
    def events(self):
        return list(dict.fromkeys(path[-1] for path in self.paths))

    def add_up(self, table, paths):
        return [sum(table[path][i] for path in paths) for i in range(len(self.locations))]

    def path_inclusive(self, metric, path):
        return self.add_up(self.values[metric], [p for p in self.paths if p[: len(path)] == path])

    def exclusive(self, metric, event):
        return self.add_up(self.values[metric], [p for p in self.paths if p[-1] == event])

    def inclusive(self, metric, event):
        return self.add_up(self.values[metric], [p for p in self.paths if event in p])

    def event_calls(self, event):
        return self.add_up(self.calls, [p for p in self.paths if p[-1] == event])


def timed(times, ranks=None, threads=1, **more):
    """From {"main/solve": seconds or a list of them}; callers that are left out take no time."""
    ranks = ranks or max(len(v) for v in times.values() if isinstance(v, list)) // threads
    count = ranks * threads
    values = {}
    for name, seconds in times.items():
        path = tuple(name.split("/"))
        for depth in range(1, len(path)):
            values.setdefault(path[:depth], [0.0] * count)
        values[path] = seconds if isinstance(seconds, list) else [float(seconds)] * count
    return Planted(
        [(r, t) for r in range(ranks) for t in range(threads)],
        {"time": values},
        {path: [1] * count for path in values},
        **more
    )


def random_profile(seed, ranks=5, paths=14, metrics=("time", "PAPI_FP_OPS")):
    """A tree with recursion, uneven threads, constant vectors and ranks that skip leaves."""
    rng = random.Random(seed)
    locations = [(r, t) for r in range(ranks) for t in range(rng.randint(1, 2))]
    tree = [("main",)]
    while len(tree) < paths:
        path = rng.choice(tree) + (rng.choice(["a", "b", "c", "d", "é x", "MPI_Send"]),)
        if path not in tree:
            tree.append(path)
    calls, values = {}, {metric: {} for metric in metrics}
    for path in tree:
        leaf = not any(other[:-1] == path for other in tree)
        calls[path] = [rng.randint(0 if leaf and i else 1, 4) for i in range(len(locations))]
        for metric in metrics:
            same = rng.random() < 0.3
            unit = 1 / 64 if metric == "time" else 1
            values[metric][path] = [
                unit * (7 if same else rng.randint(1, 10**5)) * (n > 0) for n in calls[path]
            ]
    return Planted(locations, values, calls)
