"""Several jobs on a fabric, and the stencil, fft, inference and background jobs."""

import csv

import h5py
import pytest

STAR = 'kind = "star"\nhosts = 8'
LEAVES = 'kind = "leaf_spine"\nleaves = 4\nspines = 1\nhosts_per_leaf = 4'
SHIFT = 'kind = "collective"\noperation = "send_recv"\nsize = "4MiB"\n'
IDEAL = ["host.stack=ideal"]


def experiment(fabricsim, topology, *jobs):
    tables = [f"[topology]\n{topology}", *(f"[[job]]\n{job}" for job in jobs)]
    return fabricsim.write("jobs.toml", "\n".join(tables))


def run(fabricsim, topology, *jobs, set=()):
    path = experiment(fabricsim, topology, *jobs)
    results = fabricsim.json("run", path, "-o", "jobs.h5", set=set)["jobs"]
    assert all(job["time_us"] >= job["lower_bound_us"] for job in results)
    return results


def traffic(fabricsim, topology, *jobs):
    return fabricsim.json("traffic", experiment(fabricsim, topology, *jobs))["jobs"]


def hosts(fabricsim, topology, *placings):
    return [job["hosts"] for job in traffic(fabricsim, topology, *(SHIFT + p for p in placings))]


def test_jobs_take_free_hosts(fabricsim):
    placed = hosts(fabricsim, LEAVES, "ranks = 3", "ranks = 2", "hosts = [1, 4]")
    assert placed == [[0, 2, 3], [5, 6], [1, 4]]
    spread = 'ranks = 5\nplacement = "spread"'
    assert hosts(fabricsim, LEAVES, spread, spread) == [[0, 4, 8, 12, 1], [5, 9, 13, 2, 6]]
    one, other = hosts(fabricsim, LEAVES, *['ranks = 8\nplacement = "random"'] * 2)
    assert sorted(one + other) == list(range(16)) != one + other
    servers = 'kind = "rail_optimized"\nservers = 3\ngpus_per_server = 4'
    assert hosts(fabricsim, servers, "ranks = 2", "ranks = 4") == [[0, 1], [4, 5, 6, 7]]


def test_jobs_that_must_share_hosts_say_so(fabricsim):
    path = experiment(fabricsim, STAR, *[SHIFT + "ranks = 5"] * 2)
    assert "shares 2 of its 5 hosts" in fabricsim("check", path).stdout


def test_jobs_slow_each_other_only_on_a_shared_uplink(fabricsim):
    def slowdowns(other):
        jobs = SHIFT + "hosts = [0, 4]", SHIFT + f"hosts = {other}"
        settings = [*IDEAL, "slowdown=true", "transport.congestion_control=none"]
        return [job["slowdown"] for job in run(fabricsim, LEAVES, *jobs, set=settings)]

    assert slowdowns([1, 5]) == pytest.approx([2, 2], rel=0.06)
    assert slowdowns([8, 12]) == [1, 1]


@pytest.mark.parametrize(
    "job",
    [
        'kind = "collective"\nalgorithm = "ring"\nsize = "1MiB"',
        'kind = "collective"\noperation = "broadcast"\nsize = "4MiB"\nchunk = "32KiB"',
        'kind = "permutation"\nsize = "1MiB"',
    ],
)
def test_rounds_follow_each_other_on_the_same_connections(fabricsim, job):
    def time_and_bytes(rounds):
        (result,) = run(fabricsim, STAR, f'{job}\nrepeat = {rounds}\nstart = "1ms"')
        with h5py.File(fabricsim.folder / "jobs.h5") as file:
            return result["time_us"], file["flows/delivered_bytes"][:]

    (once, sizes), (thrice, all_sizes) = time_and_bytes(1), time_and_bytes(3)
    assert list(all_sizes) == list(3 * sizes)
    # A broadcast's root runs ahead of the others.
    assert (2 if "broadcast" in job else 2.97) * once < thrice < 3.03 * once


@pytest.mark.parametrize(
    ("keys", "faces"),
    [("grid = [4, 4]", 4 * 64), ("grid = [4, 4]\nperiodic = false", 3 * 64), ("", 6 * 64**2)],
)
def test_a_stencil_sends_its_faces(fabricsim, keys, faces):
    (job,) = traffic(fabricsim, LEAVES, f'kind = "stencil"\ncells = 64\nhalo = 2\n{keys}')
    assert job["parts"]["halo"]["bytes_per_rank"] == faces * 2 * 8
    assert job["parts"]["reduction"]["bytes_per_rank"] > 0


def test_a_stencil_step_is_its_compute_and_six_faces(fabricsim):
    job = 'kind = "stencil"\ncells = 256\ncompute = "1ms"\nreduction = "none"'
    (result,) = run(fabricsim, STAR, job, set=IDEAL)
    assert result["exposed_halo_us"] == pytest.approx(6 * 256**2 * 8 / 49e3 + 2, rel=0.02)
    assert result["time_us"] == pytest.approx(1000 + result["exposed_halo_us"])
    assert result["ratio"] == pytest.approx(1, abs=0.002)


@pytest.mark.parametrize(("decomposition", "share"), [("slab", 15 / 16), ("pencil", 2 * 3 / 4)])
def test_an_fft_transposes_its_block(fabricsim, decomposition, share):
    (job,) = traffic(
        fabricsim, LEAVES, f'kind = "fft"\npoints = 64\ndecomposition = "{decomposition}"'
    )
    assert job["parts"]["transpose"]["bytes_per_rank"] == pytest.approx(share * 64**3, rel=1e-3)


def test_a_lone_request_takes_the_sum_of_its_parts(fabricsim):
    job = """kind = "inference"\nmodel = "llama3_70b"\nprompt_tokens = 100\noutput_tokens = 3
        gpus_per_replica = 2\nprefill_time = "5ms"\ntoken_time = "1ms"\nrate = 1\nrequests = 1
        tensor_parallel = 1\nkv_by_layer = false"""
    (result,) = run(fabricsim, STAR, job, set=IDEAL)
    moved = 100 * 320 * 1024 / 2 / 49e3  # 320 KiB a token, at 49 GB/s of payload
    assert result["p99_kv_transfer_us"] == pytest.approx(moved, rel=0.02)
    hops = 5 * 2  # the prompt, the order to prefill, the cache, the word that it came, the answer
    assert result["p50_first_token_us"] == pytest.approx(6000 + moved + hops, abs=3)
    assert result["p99_latency_us"] == pytest.approx(8000 + moved + hops, abs=3)
    assert result["ratio"] == pytest.approx(1, abs=0.002)


def test_one_replica_is_an_m_d_1_queue(fabricsim):
    job = """kind = "inference"\nlayers = 1\nhidden = 8\nprefill_replicas = 1\ndecode_replicas = 0
        prefill_time = "1ms"\ntoken_time = "0s"\nrate = 500\nrequests = 20000"""
    (result,) = run(fabricsim, STAR, job, set=IDEAL)
    with h5py.File(fabricsim.folder / "jobs.h5") as file:
        rows = file["collectives"]
        times = (rows["end_us"][:] - rows["start_us"][:])[rows["name"][:] == b"request"]
    assert times.mean() == pytest.approx(1000 * (1 + 0.5 / (2 * (1 - 0.5))), rel=0.03)
    assert result["p99_latency_us"] == pytest.approx(sorted(times)[19_799])


def test_oversubscription_lengthens_the_tail_in_a_sweep(fabricsim):
    example = fabricsim.root / "experiments/configs/jobs/inference.toml"
    fabricsim("sweep", example, "-o", "out", "--best", "p99_latency_us", set=["job.0.requests=20"])
    with open(fabricsim.folder / "out/sweep.csv") as file:
        tails = [float(row["p99_latency_us"]) for row in csv.DictReader(file)]
    assert tails[0] < tails[2] < tails[3]  # at 1:1, 4:1 and 8:1


def background(path, duration="200us"):
    return f'kind = "background"\npath = "{path}"\nload = 0.4\nduration = "{duration}"'


def test_every_form_of_a_cdf_gives_the_same_flows_at_the_load(fabricsim):
    forms = [
        "1000 0\n1000 25\n3000 75\n9000 100\n",
        "1000 0.25\n3000 0.75 \n9000 1",
        "1000 1 0\n1000 1 0.25\n3000 1 0.75\n9000 1 1\n",
        "\ufeffFlow sizes\r\nSize;CDF\r\n\r\n1KB;0,25\r\n3000;0,75\r\n9e3;1\r\n",
        "CDF,size,note\n0.25,1000,a\n0.75,3000,b\n1,9000,c\n",
        "size,cdf\n1000, 25%\n3000, 75%  # most\n9000, 100%\n",
    ]
    results = [run(fabricsim, STAR, background(fabricsim.write("cdf", text))) for text in forms]
    assert all(result == results[0] for result in results)
    (job,) = results[0]
    assert job["mean_flow_bytes"] == 0.25 * 1000 + 0.5 * 2000 + 0.25 * 6000
    with h5py.File(fabricsim.folder / "jobs.h5") as file:
        sizes = file["flows/size_bytes"][:]
    assert sizes.sum() / (8 * 50e3 * 200) == pytest.approx(job["offered_load"])
    assert job["offered_load"] == pytest.approx(0.4, rel=0.04)
    assert (sizes <= 2000).mean() == pytest.approx(0.5, abs=0.02)
    assert 1 <= job["p50_fct_slowdown"] < job["p99_fct_slowdown"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("10 0\n20 0.9\n", "ends at 0.9"),
        ("10 0\n30 50\n20 100\n", "cdf:3: this row is less"),
        ("10 0\n20\n", "cdf:2: this row has 1 cell"),
        ("10 0\n20 x\n", "cdf:2:"),
        ("1.000;0\n2.000;1\n", "cdf:1: the point"),
        ("size (KB),cdf\n1,0\n2,1\n", "names a unit"),
        ("", "no points"),
    ],
)
def test_a_malformed_cdf_is_refused(fabricsim, text, cause):
    path = experiment(fabricsim, STAR, background(fabricsim.write("cdf", text)))
    assert cause in fabricsim.refusal("run", path)


def test_published_cdfs_run_and_have_their_means(fabricsim, shared):
    means = {"WebSearch": 1_711_250, "FbHdp": 120_421, "AliStorage2019": 40_870}
    means |= {"Solar2022": 39_424, "GoogleRPC2008": 2_892, "mining": 7_487_884}
    for path in sorted((shared / "data/formats/flow-cdf").iterdir()):
        (job,) = run(fabricsim, STAR, background(path, "500us"))
        mean = means.pop(path.stem.removesuffix("_distribution"), None)
        assert mean is None or job["mean_flow_bytes"] == pytest.approx(mean, abs=1)
    assert not means


def test_a_replica_stays_within_a_server_beside_another_job(fabricsim):
    job = (
        'kind = "inference"\nlayers = 2\nhidden = 256\nrate = 10\nrequests = 2\n'
        "gpus_per_replica = 8\nprefill_replicas = 1\ndecode_replicas = 1\n"
    )
    path = experiment(
        fabricsim, 'kind = "rail_optimized"\nservers = 8\ngpus_per_server = 8', job, job
    )
    fabricsim("run", path, "-o", "jobs.h5")
    with h5py.File(fabricsim.folder / "jobs.h5") as file:
        timeline = file["timeline"]
        in_replica = timeline["rank"][:] < 16
        assert len(set(timeline["host"][:][in_replica])) > 8  # of both jobs
        assert all(timeline["host"][:][in_replica] % 8 == timeline["rank"][:][in_replica] % 8)


def test_a_job_meets_its_target_at_the_bandwidth_that_traffic_asks_for(fabricsim):
    path = experiment(fabricsim, STAR, 'kind = "collective"\nsize = "100MB"')
    needed = fabricsim.json("traffic", path, "--target", "2ms")["jobs"][0]["target"]["needed_Gbps"]
    link = f"topology.link_rate={needed * 4178 / 4096:.0f}Gbps"
    assert fabricsim.json("run", path, set=[link])["jobs"][0]["time_us"] == pytest.approx(
        2000, rel=0.05
    )


def test_the_traffic_matrix_runs_as_a_list_of_flows(fabricsim):
    fabricsim("traffic", experiment(fabricsim, STAR, SHIFT), "-o", "matrix.csv")
    path = experiment(fabricsim, STAR, 'kind = "flows"\npath = "matrix.csv"')
    assert fabricsim.json("run", path)["flows"]["finished"] == 16


@pytest.mark.parametrize(
    "header", ["Size [KB],CDF", "kilobytes,cdf", "# size (GB), cdf", "packets,cdf"]
)
def test_a_cdf_in_another_unit_is_refused(fabricsim, header):
    fabricsim.write("sizes.csv", f"{header}\n1,0\n10,1\n")
    job = 'kind = "background"\npath = "sizes.csv"\nload = 0.1\nduration = "1us"'
    assert "names a unit" in fabricsim.refusal("run", experiment(fabricsim, STAR, job))


def test_overloaded_prefill_raises_an_alarm(fabricsim):
    job = 'kind = "inference"\nlayers = 2\nhidden = 256\nrate = 100\nprefill_time = "100ms"'
    findings = fabricsim.json("run", experiment(fabricsim, STAR, job))["findings"]
    assert "prefill_load" in [finding["kind"] for finding in findings]
