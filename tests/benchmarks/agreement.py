"""Holds the flow engine to the packet engine, on experiments drawn at random."""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

Keys = dict[str, object]
MIB = 1 << 20
APART = 1.10  # packets put two settings in an order if their times differ by more than this
NOTABLE = {"uncontended": 0.01, "training": 0.04, "congested": 0.15, "ordered": 0.15}


@dataclass
class Case:
    family: str
    keys: Keys
    rival: Keys = field(default_factory=dict)  # keys to change, for a second setting to order


def fabric(draw: random.Random, gpus: int, per_server: int, blocking: bool) -> Keys:
    """A fabric of at least that many GPUs; `blocking` allows oversubscription and long paths."""
    kinds = ["leaf_spine", "clos"] + (["rail_optimized"] * 2 if per_server > 1 else ["fat_tree"])
    kind = draw.choice(kinds + (["dragonfly", "torus"] if blocking and per_server == 1 else []))
    ratio = draw.choice([1, 2, 4]) if blocking else 1
    keys: Keys = {"kind": kind, "gpus_per_server": per_server}
    if kind == "leaf_spine":
        down = 16 if gpus > 32 else 8
        keys |= {"leaves": gpus // down, "hosts_per_leaf": down, "spines": down // ratio}
    elif kind == "clos":
        keys |= {"hosts": gpus, "tiers": 3, "radix": 16, "spine_oversubscription": ratio}
    elif kind == "rail_optimized":
        keys |= {"servers": gpus // per_server, "radix": 16 if gpus < 512 else 32}
    elif kind == "fat_tree":
        keys |= {"k": next(k for k in range(4, 64, 2) if k**3 >= 4 * gpus)}
    elif kind == "dragonfly":
        keys |= {"switches_per_group": 4, "hosts_per_switch": max(2, gpus // 32), "global_links": 2}
    else:
        keys |= {"dimensions": [4, 4], "hosts_per_switch": gpus // 16}
    keys["link_rate"] = draw.choice(["100Gbps", "200Gbps", "400Gbps", "400Gbps"])
    return {f"topology.{key}": value for key, value in keys.items()}


def transport(draw: random.Random, topology: Keys) -> Keys:
    protocol = draw.choice(["roce"] * 4 + ["infiniband", "uec", "lossy_roce"])
    keys: Keys = {"transport.protocol": protocol, "seed": draw.randrange(1, 10**6)}
    if protocol == "roce":
        control = draw.choice(["dcqcn"] * 4 + ["none", "hpcc", "timely", "dctcp"])
        balancers = ["ecmp", "ecmp", "pinned"] + ["spray", "adaptive", "flowlet"] * (
            control != "hpcc"
        )
        balancer = draw.choice(balancers)
        if balancer == "pinned" and topology["topology.kind"] in ("dragonfly", "torus"):
            balancer = "ecmp"
        keys |= {"transport.congestion_control": control, "routing.load_balancing": balancer}
    return keys


def job(**keys: object) -> Keys:
    return {f"job.0.{key}": value for key, value in keys.items()}


def uncontended(draw: random.Random) -> Case:
    """A star, or rails under one leaf each, where no two flows need the same link."""
    gpus = draw.choice([8, 16, 32, 64])
    topology: Keys = draw.choice(
        [
            {"topology.kind": "star", "topology.hosts": gpus},
            {"topology.kind": "rail_optimized", "topology.servers": max(2, gpus // 8)},
        ]
    )
    operation, algorithm = draw.choice(
        [("all_reduce", name) for name in ("auto", "ring", "ring", "tree", "halving_doubling")]
        + [(name, "auto") for name in ("all_gather", "reduce_scatter", "broadcast", "send_recv")]
        + [("all_to_all", "auto")]
    )
    size = int(2 ** draw.uniform(10, 34.3) / gpus)
    keys = job(kind="collective", operation=operation, algorithm=algorithm, size=size)
    keys |= {"job.0.repeat": draw.choice([1, 1, 3] if size < 64 * MIB else [1])}
    return Case("uncontended", topology | transport(draw, topology) | keys)


def congested(draw: random.Random) -> Case:
    gpus = draw.choice([32, 64, 64, 128, 256])
    topology = fabric(draw, gpus, draw.choice([1, 1, 8]), blocking=True)
    size = int(2 ** draw.uniform(27, 34.3) / gpus)
    placed = {"ranks": gpus, "placement": "random"}
    keys = draw.choice(
        [
            job(kind="permutation", size=size),
            job(kind="permutation", size=size),
            job(
                kind="incast",
                senders=draw.choice([3, 7, 15, 31]),
                size=size // 2,
                placement="random",
            ),
            job(kind="collective", operation="all_to_all", size=size, **placed),
            job(kind="collective", operation="all_gather", algorithm="ring", size=size, **placed),
            job(kind="collective", operation="all_reduce", size=size // 2, **placed),
        ]
    )
    return Case("congested", topology | transport(draw, topology) | keys)


def training(draw: random.Random) -> Case:
    """A model of real proportions, with few and narrow layers so that packets can run it."""
    gpus = draw.choice([32, 64, 64, 64, 128, 128, 128, 256, 512])
    topology = fabric(draw, gpus, 8, blocking=True)
    hidden = 1024 if gpus > 128 else draw.choice([1024, 2048])
    pipeline = draw.choice([1, 2, 4])
    keys = job(
        kind="training",
        ranks=gpus,
        layers=pipeline * draw.choice([1, 2]),
        hidden=hidden,
        vocabulary=8192,
        sequence=2048,
        pipeline_parallel=pipeline,
        micro_batches=draw.choice([4, 8]),
        zero=draw.choice([0, 1]),
        placement=draw.choice(["packed", "random"]),
        # A layer's FLOPs for each byte that it sends go with its width; this keeps those of 8,192.
        gpu_tflops=989 * hidden / 8192,
    )
    if draw.random() < 0.25:
        keys |= job(experts=16, experts_per_token=2, expert_parallel=8, tensor_parallel=1)
        keys |= job(hidden=512, sequence=1024, gpu_tflops=989 * 512 / 8192)
    else:
        keys |= job(tensor_parallel=draw.choice([4, 8]), sequence_parallel=draw.random() < 0.5)
    return Case("training", topology | transport(draw, topology) | keys)


def scheduled(draw: random.Random) -> Case:
    """The same with any pipeline schedule, context parallelism or overlapped gathers."""
    case = training(draw)
    gpus, pipeline = (int(str(case.keys[f"job.0.{key}"])) for key in ("ranks", "pipeline_parallel"))
    variants: list[Keys] = [{}, job(zero=1, overlap_gather=True), job(context_parallel=2)]
    if pipeline > 1:
        two_chunks = job(layers=2 * pipeline, micro_batches=8)
        variants += [job(schedule="zero_bubble"), two_chunks | job(schedule="dualpipe")]
        variants += [two_chunks | job(virtual_stages=2)]
    if gpus >= 2 * 8 * pipeline:  # context parallelism needs two replicas
        case.keys |= draw.choice(variants)
    return case


def ordered(draw: random.Random) -> Case:
    """Congestion under RoCE, and the same with one setting changed."""
    case = congested(draw)
    case.keys |= {"transport.protocol": "roce", "transport.congestion_control": "dcqcn"}
    case.keys["routing.load_balancing"] = "ecmp"
    rivals: list[Keys] = [
        {"routing.load_balancing": draw.choice(["spray", "adaptive"])},
        {"transport.congestion_control": draw.choice(["none", "hpcc", "dctcp", "timely"])},
        {"ecn.kmin": "20KB", "ecn.kmax": "200KB"},
        {"ecn.kmin": "8MB", "ecn.kmax": "16MB"},
    ]
    narrowable = {
        "leaf_spine": {"topology.spines": 1},
        "clos": {"topology.spine_oversubscription": 7},
    }
    if (kind := str(case.keys["topology.kind"])) in narrowable:
        rivals += [dict(narrowable[kind])]
    return Case("ordered", case.keys, draw.choice(rivals))


FAMILIES: list[Callable[[random.Random], Case]] = [uncontended, scheduled, congested, ordered]


def toml(keys: Keys) -> str:
    return "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())


def time_of(program: Path, keys: Keys, engine: str) -> float:
    with tempfile.NamedTemporaryFile("w", suffix=".toml") as file:
        jobs = {key.removeprefix("job.0."): keys[key] for key in keys if key.startswith("job.")}
        others = {key: keys[key] for key in keys if not key.startswith("job.")}
        file.write(toml(others) + "[[job]]\n" + toml(jobs))
        file.flush()
        command = [str(program), "run", file.name, "--no-output", "--json", "--threads=1"]
        done = subprocess.run([*command, f"--set=engine={engine}"], capture_output=True, text=True)
    if done.returncode != 0:
        raise RuntimeError(f"{engine}: {done.stderr}{keys}")
    return float(json.loads(done.stdout)["jobs"][0]["time_us"])


@dataclass(frozen=True)
class Verdict:
    case: Case
    error: float  # of the flow engine's time
    within_spread: bool  # of the packet engine over three more seeds, looked at only above 15%
    same_order: bool | None  # None unless packets put the two settings apart


def judge(program: Path, case: Case) -> Verdict:
    packets, flows = (time_of(program, case.keys, engine) for engine in ("packet", "flow"))
    error = flows / packets - 1
    within_spread = False
    if abs(error) > 0.15:
        times = [packets, *(time_of(program, case.keys | {"seed": n}, "packet") for n in (1, 2, 3))]
        within_spread = abs(flows - packets) <= max(times) - min(times)
    same_order = None
    if case.rival:
        rival = case.keys | case.rival
        ratio = time_of(program, rival, "packet") / packets
        if max(ratio, 1 / ratio) > APART:
            same_order = (time_of(program, rival, "flow") > flows) == (ratio > 1)
    return Verdict(case, error, within_spread, same_order)


def draw_cases(count: int, seed: int) -> list[Case]:
    return [FAMILIES[index % 4](random.Random(f"{seed} {index}")) for index in range(count)]


def judge_all(program: Path, cases: list[Case], workers: int) -> list[Verdict]:
    with ThreadPoolExecutor(workers) as pool:
        return list(pool.map(lambda case: judge(program, case), cases))


def table(verdicts: list[Verdict]) -> str:
    lines = [
        "| Experiments | Count | Median error | 95th percentile | Worst |",
        "|---|---|---|---|---|",
    ]
    for title, families in (
        ("Collectives without contention", ["uncontended"]),
        ("Training steps", ["training"]),
        ("Congested operations alone", ["congested", "ordered"]),
    ):
        errors = sorted(abs(one.error) for one in verdicts if one.case.family in families)
        figures = (statistics.median(errors), errors[-(len(errors) // 20) - 1], errors[-1])
        lines.append(
            f"| {title} | {len(errors)} | " + " | ".join(f"{x:.1%}" for x in figures) + " |"
        )
    far = [one for one in verdicts if abs(one.error) > 0.15]
    orders = [one.same_order for one in verdicts if one.same_order is not None]
    spread = sum(one.within_spread for one in far)
    lines += [
        "",
        f"Errors above 15%: {len(far)}, with {spread} within the packet engine's spread.",
        f"Settings that packets put over 10% apart: {len(orders)} pairs, {sum(orders)} in order.",
    ]
    return "\n".join(lines)


def agreement(program: Path, count: int, seed: int) -> None:
    verdicts = judge_all(program, draw_cases(count, seed), os.cpu_count() or 1)
    print(table(verdicts))
    for one in verdicts:
        if abs(one.error) > NOTABLE[one.case.family] or one.same_order is False:
            order = f" out of order with {one.case.rival}" if one.same_order is False else ""
            print(f"{one.error:+.1%}{order}: {one.case.keys}", file=sys.stderr)
