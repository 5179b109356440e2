// Each run has one cause planted, and the explanation must put it first.
#include "experiments/findings/gap.hpp"

#include <algorithm>

#include "experiments/results/summary_json.hpp"
#include "experiments/run/experiment.hpp"
#include "tests/support/built_fabric.hpp"
#include "tests/support/catch.hpp"

namespace fabricsim {
namespace {

using Words = std::vector<std::string>;

// Without congestion control, and with room for every queue, unless `settings` say otherwise.
Result run(int leaves, int spines, const std::string& jobs, const Words& settings = {}) {
  const std::string text =
      "[topology]\nkind = 'leaf_spine'\nhosts_per_leaf = 4\nleaves = " + std::to_string(leaves) +
      "\nspines = " + std::to_string(spines) +
      "\n[switch]\nbuffer = 'unlimited'\n[host]\nstack = 'ideal'\n"
      "[transport]\ncongestion_control = 'none'\n" +
      jobs;
  return Experiment(parse_experiment(text, settings).settings).run({.threads = 1});
}

struct FlowsJob {
  explicit FlowsJob(const std::string& rows) : file("src,dst,size\n" + rows) {}

  std::string text() const { return "[[job]]\nkind = 'flows'\npath = '" + file.path + "'\n"; }

  ScratchFile file;
};

Words kinds(const Result& result, Severity severity) {
  Words found;
  for (const Finding& finding : result.findings) {
    if (finding.severity == severity) found.push_back(finding.kind);
  }
  return found;
}

const Finding& first_cause(const Result& result) {
  const auto cause = std::ranges::find(result.findings, Severity::kCause, &Finding::severity);
  REQUIRE(cause != result.findings.end());
  return *cause;
}

double gap_us(const Result& result) {
  return in_microseconds(result.jobs[0].time - result.jobs[0].estimate.alpha_beta);
}

constexpr const char* kAcross = "0,4,4MiB\n1,5,4MiB\n2,6,4MiB\n3,7,4MiB\n";
constexpr double kFlowUs = 1024 * 0.08356;  // 4 MiB at 400 Gb/s

TEST_CASE("An uncontended job has no findings", "[gap]") {
  const Result result = run(2, 4, FlowsJob("0,4,4MiB\n").text());
  CHECK(result.findings.empty());
  CHECK(result.congestion_control.flows_slowed == 0);
}

TEST_CASE("Each fault is priced by a run without it", "[gap]") {
  const Result result = run(2, 1,
                            FlowsJob("0,4,4MiB\n").text() +
                                "[[fault]]\nkind = 'straggler'\nhost = 0\ndelay = '30us'\n"
                                "[[fault]]\nkind = 'straggler'\nhost = 1\ndelay = '30us'\n");
  CHECK(kinds(result, Severity::kCause) == Words{"fault"});
  CHECK(first_cause(result).cost == 30_us);
  CHECK_THAT(first_cause(result).message, says("host0 sends each message 30 us late"));
  CHECK(kinds(result, Severity::kNote) == Words{"fault"});
}

TEST_CASE("Too few credits are flagged before the run, and named as its cause", "[gap]") {
  const Result result =
      run(2, 1, FlowsJob("0,4,4MiB\n").text(),
          {"transport.protocol=infiniband", "switch.buffer=", "switch.buffer_per_port=40KB"});
  CHECK(kinds(result, Severity::kWarning).at(0) == "few_credits");
  CHECK(first_cause(result).kind == "credit_stalls");
}

TEST_CASE("Four flows on one uplink are oversubscription, not collisions", "[gap]") {
  const Words balancing{GENERATE("routing.load_balancing=ecmp", "routing.load_balancing=spray")};
  const Result result = run(2, 1, FlowsJob(kAcross).text(), balancing);
  CHECK(kinds(result, Severity::kCause) == Words{"oversubscription"});
  CHECK(in_microseconds(first_cause(result).cost) == Approx(3 * kFlowUs).epsilon(0.02));
  CHECK(kinds(result, Severity::kWarning) == Words{"low_efficiency"});
}

TEST_CASE("Collisions name the link and its flows", "[gap]") {
  const Result result = run(2, 4, FlowsJob(kAcross).text(),
                            {"routing.load_balancing=pinned",
                             "routing.paths=[[host0,spine2,host4], [host1,spine2,host5], "
                             "[host2,spine2,host6], [host3,spine0,host7]]"});
  CHECK(kinds(result, Severity::kCause) == Words{"hash_collisions"});
  CHECK_THAT(first_cause(result).message, says("3 flows on leaf0:6 -> spine2"));
  CHECK(in_microseconds(first_cause(result).cost) == Approx(2 * kFlowUs).epsilon(0.02));
  CHECK(kinds(result, Severity::kWarning) == Words{"uplink_imbalance", "low_efficiency"});
}

TEST_CASE("Collisions that move from step to step are still found", "[gap]") {
  const Result result = run(4, 4,
                            "[[job]]\nkind = 'collective'\noperation = 'all_to_all'\n"
                            "algorithm = 'pairwise'\nsize = '16MiB'");
  CHECK(first_cause(result).kind == "hash_collisions");
}

TEST_CASE("Flows and bytes alone show collisions, and no counter is taken for zero", "[gap]") {
  const FlowsJob flows(kAcross);
  const Experiment experiment(
      parse_experiment(
          "[topology]\nkind = 'leaf_spine'\nhosts_per_leaf = 4\nleaves = 2\nspines = 4\n" +
              flows.text(),
          {"engine=flow", "pricing_budget=0", "routing.load_balancing=pinned",
           "routing.paths=[[host0,spine2,host4], [host1,spine2,host5]]"})
          .settings);
  const Result result = experiment.run({.threads = 1});
  const Finding first = explain_gap(experiment, result, 0).at(0);
  CHECK(first.kind == "hash_collisions");
  CHECK(in_microseconds(first.cost) == Approx(kFlowUs).epsilon(0.1));
  CHECK_THAT(summary_json(experiment.fabric(), result, ""), says("\"drops\": null"));
}

TEST_CASE("Incast is a cause only where the formula does not count it", "[gap]") {
  const std::string job = "[[job]]\nkind = 'incast'\nsenders = 3\nsize = '4MiB'";
  const Result counted = run(2, 4, job);
  CHECK(kinds(counted, Severity::kCause).empty());
  CHECK(kinds(counted, Severity::kNote) == Words{"incast"});

  const Result missed = run(2, 4, job, {"job.0.bandwidth=1200Gbps"});
  CHECK(kinds(missed, Severity::kCause) == Words{"incast"});
  CHECK_THAT(first_cause(missed).message, says("3 flows converge on leaf0:0 -> host0"));
}

TEST_CASE("A victim of PFC is told where the pauses began", "[gap]") {
  const FlowsJob victim("0,4,2MiB\n");
  const FlowsJob hot_spot("1,7,16MiB\n5,7,16MiB\n6,7,16MiB\n");
  const Result result =
      run(2, 1, victim.text() + hot_spot.text(),
          {"switch.buffer=2MiB", "topology.uplink_rate=1600Gbps", "job.0.start=100us"});
  CHECK(first_cause(result).job == 0U);
  CHECK(first_cause(result).kind == "pfc_pauses");
  CHECK_THAT(first_cause(result).message, says("behind the queue of leaf1:3 -> host7"));
}

TEST_CASE("Marking far too eagerly shows as rate cuts", "[gap]") {
  const Result result = run(2, 4, FlowsJob("1,0,4MiB\n2,0,4MiB\n").text(),
                            {"transport.congestion_control=dcqcn", "ecn.kmin=1KB", "ecn.kmax=2KB"});
  CHECK(kinds(result, Severity::kCause) == Words{"rate_cuts"});
  CHECK(in_microseconds(first_cause(result).cost) == Approx(gap_us(result)).epsilon(0.05));
  CHECK(result.congestion_control.flows_slowed == 2);
}

TEST_CASE("Drops show as retransmission", "[gap]") {
  const Result result = run(2, 4, FlowsJob("1,0,4MiB\n2,0,4MiB\n").text(),
                            {"pfc.enabled=false", "switch.buffer=200KB", "transport.timeout=1ms"});
  CHECK(first_cause(result).kind == "retransmission");
  CHECK_THAT(first_cause(result).message, says("most drops were at leaf0:0 -> host0"));
}

TEST_CASE("Another job is blamed only while it runs", "[gap]") {
  const FlowsJob one("0,4,4MiB\n");
  const FlowsJob other("1,5,4MiB\n");
  CHECK(kinds(run(2, 1, one.text() + other.text()), Severity::kCause) ==
        Words{"other_jobs", "other_jobs"});
  CHECK(run(2, 1, one.text() + other.text(), {"job.1.start=1ms"}).findings.empty());
}

TEST_CASE("A gap that no counter shows is called unexplained", "[gap]") {
  const Result result = run(2, 4, FlowsJob("0,4,1KB\n").text(), {"job.0.alpha=0us"});
  CHECK(kinds(result, Severity::kCause) == Words{"unexplained"});
}

TEST_CASE("A thousand pauses raise the alarm", "[gap]") {
  const auto warnings = [](const std::string& size) {
    return kinds(
        run(2, 4, FlowsJob("1,0," + size + "\n2,0," + size + "\n").text(), {"switch.buffer=2MiB"}),
        Severity::kWarning);
  };
  CHECK(warnings("16MiB").empty());
  CHECK(warnings("400MiB") == Words{"pause_storm"});
}

}  // namespace
}  // namespace fabricsim
