#include <set>

#include "tests/support/catch.hpp"
#include "tests/support/job_rig.hpp"

namespace fabricsim {
namespace {

std::unique_ptr<Job> flows_from(const Rig& rig, const std::string& text,
                                const std::string& format = "csv") {
  const ScratchFile file(text);
  return make_job(rig, "flows", {"path='" + file.path + "'", "format=" + format});
}

std::string listed(const Job& job) {
  std::string text = exact_text(job.start());
  job.for_each_flow([&](const FlowDemand& flow) {
    text += " " + std::to_string(flow.source) + ">" + std::to_string(flow.destination) + ":" +
            exact_text(flow.size);
  });
  return text;
}

TEST_CASE("32 senders of 4 MiB into one port end at 2742 us", "[flows]") {
  const Rig rig(star(40) + "switch.buffer=unlimited" + "pfc.enabled=false" +
                "transport.congestion_control=none");
  const auto job = make_job(rig, "incast", {"senders=32", "size=4MiB"});
  CHECK(job->hosts().size() == 33);
  CHECK(in_microseconds(job->estimate().alpha_beta) == Approx(2742.2).epsilon(1e-4));
  CHECK(in_microseconds(simulated_time(rig, *job)) == Approx(2742.2).epsilon(1e-4));
  CHECK(in_microseconds(job->estimate().lower_bound) == Approx(2739.1).epsilon(1e-4));

  const auto textbook =
      make_job(rig, "incast", {"senders=32", "size=4MiB", "alpha=2us", "bandwidth=400Gbps"});
  CHECK(in_microseconds(textbook->estimate().alpha_beta) == Approx(2686.4 + 2).epsilon(1e-4));
  CHECK_THROWS_WITH(make_job(rig, "incast", {"senders=40", "size=1"}), says("need 41 hosts"));
}

TEST_CASE("A lone flow takes its alpha-beta time on every kind of path", "[flows]") {
  for (const std::string stack : {"ideal", "gpudirect", "rdma"}) {
    const Rig rig(rails(2, 4) + ("host.stack=" + stack) + "switch.latency=300ns");
    for (const std::string row : {"0,1,1MB", "0,4,1", "0,4,1MB", "0,5,1", "0,5,1MB"}) {
      INFO(stack << " " << row);
      const auto job = flows_from(rig, "src,dst,size\n" + row);
      const Time time = simulated_time(rig, *job);
      CHECK(time / job->estimate().alpha_beta == Approx(1).epsilon(0.01));
      CHECK(time >= job->estimate().lower_bound);
    }
  }
}

TEST_CASE("The lower bound sees an oversubscribed leaf that alpha-beta does not", "[flows]") {
  const Rig rig({"topology.kind=leaf_spine", "topology.leaves=2", "topology.spines=1",
                 "topology.hosts_per_leaf=4", "topology.link_rate=400Gbps"});
  const auto job = flows_from(rig, "src,dst,size\n0,4,256KiB\n1,5,256KiB\n2,6,256KiB\n3,7,256KiB");
  const Time four_in_turn = transmission_time(4178_B * 256, 400_Gbps);
  CHECK(job->estimate().lower_bound > four_in_turn);
  CHECK(job->estimate().alpha_beta < four_in_turn);
  CHECK(simulated_time(rig, *job) >= job->estimate().lower_bound);
}

TEST_CASE("A permutation pairs every rank with another, by the seed", "[flows]") {
  const auto draw = [](const std::string& seed) {
    const Rig rig(star(9) + ("seed=" + seed));
    const auto job = make_job(rig, "permutation", {"size=1KB"});
    std::set<RankId> receivers;
    job->for_each_flow([&](const FlowDemand& flow) {
      if (flow.source != flow.destination) receivers.insert(flow.destination);
    });
    CHECK(receivers.size() == 9);
    return listed(*job);
  };
  CHECK(draw("1") == draw("1"));
  CHECK(draw("1") != draw("2"));
}

TEST_CASE("Each row is its own flow, and time runs from the first start", "[flows]") {
  const Rig rig(star(3));
  const auto job =
      flows_from(rig, "2\n1 0 3 100 4 2.001\n1 0 3 100 4 2.000000962\nthe rest is prose", "hpcc");
  CHECK(job->start() == 2_s + 962_ns);
  const Outcome outcome = run_job(rig, *job);
  REQUIRE(outcome.flows.size() == 2);
  CHECK(outcome.flows[1].start == 2_s + 1_ms);
  CHECK(outcome.jobs[0].end == outcome.flows[1].end);
}

TEST_CASE("A flow list reads the same however it was saved", "[flows]") {
  const Rig rig(star(3));
  for (const std::string text :
       {"src,dst,size,start\n0,1,4KiB,1.5us\n2,1,100,2us\n",
        "\xEF\xBB\xBFsrc,dst,size,start\r\n0,1,4KiB,1.5us\r\n\r\n,,,\r\n2,1,100,2us",
        "Monday's flows\n\n Start ; SIZE;Dst;src;note\n2us;100;1;2;\"a;b\"\n1,5us; 4 KiB ;1;0\n",
        "# src\tdst\tsize\tstart\n0\t1\t4096\t1500ns\n# spare\n2.0\t1\t1e2\t2us\n"}) {
    CHECK(listed(*flows_from(rig, text)) == "1500ns 0>1:4KiB 2>1:100B");
  }
}

TEST_CASE("A bad flow list is refused with its line and cause", "[flows]") {
  const Rig rig(star(3));
  const auto csv = [&](const std::string& text) { return flows_from(rig, text); };
  CHECK_THROWS_WITH(csv("0,1,100\n"), says("start the table with src,dst,size"));
  CHECK_THROWS_WITH(csv("src,dst,size\n"), says("no flows"));
  CHECK_THROWS_WITH(csv("src,dst,size\n0,3,1\n"), says(":2: 3 is not one of the job's 3 hosts"));
  CHECK_THROWS_WITH(csv("src,dst,size\n\n1,1,1\n"), says(":3: this flow goes from a host to"));
  CHECK_THROWS_WITH(csv("src,dst,size\n0,1,1,000\n"), says(":2: this row has 4 cells"));
  CHECK_THROWS_WITH(csv("src,dst,size\n0,1,1\n#N/A,1,1\n"), says(":3: src must be"));
  CHECK_THROWS_WITH(csv("src;dst;size\n0;1;1,000\n"), says("ambiguous"));
  CHECK_THROWS_WITH(csv("src,dst,size,start\n0,1,1,5\n"), says("needs a unit"));
  CHECK_THROWS_WITH(csv("src,dst,size,start_us\n0,1,1,5\n"), says("name it 'start'"));
  CHECK_THROWS_WITH(flows_from(rig, "2\n0 1 3 100 1 2\n", "hpcc"), says("flow 2 of 2"));
  CHECK_THROWS_WITH(flows_from(rig, "2\n0 1 3 1 2\n0 1 3 100 1 2\n", "hpcc"),
                    says(":3: flow 2 of 2 has 6 cells"));
}

}  // namespace
}  // namespace fabricsim
