"""The flow engine's fair shares, with no pricing by packets, against closed forms."""

import random

import h5py
import pytest

STAR = """\
engine = "flow"
pricing_budget = 0
topology = { kind = "star", hosts = 8 }
host.stack = "ideal"
"""
SIZE = 4096 * 100_000
ALONE_US = 100_000 * (4096 + 82) * 8 / 400e3


def job(fabricsim, flows, name="flows", more=""):
    rows = "".join(f"{source},{destination},{size}\n" for source, destination, size in flows)
    fabricsim.write(f"{name}.csv", "src,dst,size\n" + rows)
    return f'[[job]]\nkind = "flows"\npath = "{name}.csv"\n{more}'


def ends(fabricsim, text):
    """Of each flow in the order listed, in units of the time that SIZE takes alone."""
    fabricsim("run", fabricsim.write("e.toml", STAR + text), "-o", "out.h5")
    with h5py.File(fabricsim.folder / "out.h5") as file:
        flows = file["flows"]
        rows = sorted(zip(flows["job"], flows["channel"], flows["fct_us"], strict=True))
    return [time / ALONE_US for _, _, time in rows]


def test_what_one_flow_cannot_use_goes_to_another(fabricsim):
    flows = [(1, 0, SIZE), (2, 0, SIZE), (3, 0, SIZE), (1, 4, SIZE)]
    assert ends(fabricsim, job(fabricsim, flows)) == pytest.approx([3, 3, 3, 1.5], rel=1e-3)


def max_min_ends(flows):
    """By filling, one bottleneck at a time, after each flow's end."""
    left = {index: size / SIZE for index, (_, _, size) in enumerate(flows)}
    links = {index: {("out", flow[0]), ("in", flow[1])} for index, flow in enumerate(flows)}
    now, found = 0, {}
    while left:
        rates = {}
        while len(rates) < len(left):
            shares = {}
            for link in set().union(*(links[one] for one in left if one not in rates)):
                users = [one for one in left if link in links[one]]
                free = [one for one in users if one not in rates]
                shares[link] = (1 - sum(rates.get(one, 0) for one in users)) / len(free), free
            share, free = min(shares.values())
            rates |= dict.fromkeys(free, share)
        step, first = min((left[one] / rates[one], one) for one in left)
        now += step
        found[first] = now
        left = {one: size - step * rates[one] for one, size in left.items() if one != first}
    return [found[index] for index in range(len(flows))]


@pytest.mark.parametrize("seed", range(5))
def test_random_flows_end_as_max_min_fairness_says(fabricsim, seed):
    draw = random.Random(seed)
    flows = [(*draw.sample(range(8), 2), SIZE * draw.randint(1, 9)) for _ in range(24)]
    assert ends(fabricsim, job(fabricsim, flows)) == pytest.approx(max_min_ends(flows), rel=1e-3)


@pytest.mark.parametrize(
    ("classes", "expected"),
    [("weights = [1, 3]", [3, 3, 4 / 3]), ('scheduling = "strict"', [3, 3, 1])],
)
def test_classes_divide_a_link_before_their_flows_do(fabricsim, classes, expected):
    low = job(fabricsim, [(1, 0, SIZE), (2, 0, SIZE)], "low")
    high = job(fabricsim, [(3, 0, SIZE)], "high", "class = 1\n")
    found = ends(fabricsim, f"[classes]\n{classes}\n{low}{high}")
    assert found == pytest.approx(expected, rel=2e-3)


def test_a_ring_goes_at_the_pace_of_its_slowest_link_while_that_is_slow(fabricsim):
    ring = '[[job]]\nkind = "collective"\noperation = "all_gather"\nalgorithm = "ring"\n'
    ring += f"size = {SIZE * 8}\n"
    fault = '[[fault]]\nkind = "slow_link"\nlink = ["host3", "leaf0"]\nrate = "100Gbps"\n'
    spell = f'duration = "{4 * ALONE_US:.0f}us"\n'
    times = [
        fabricsim.json("run", fabricsim.write("e.toml", STAR + ring + more), "--no-output")
        for more in (fault, fault + spell)
    ]
    found = [summary["jobs"][0]["time_us"] / ALONE_US for summary in times]
    assert found == pytest.approx([7 * 4, 4 + 6], rel=5e-3)
