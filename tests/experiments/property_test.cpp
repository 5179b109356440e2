// What must hold for any fabric, transport and workload, tried on seeded random ones.
#include <cstdlib>
#include <memory>

#include <fmt/core.h>

#include "experiments/run/experiment.hpp"
#include "tests/support/catch.hpp"

namespace fabricsim {
namespace {

class RandomExperiment {
 public:
  RandomExperiment(int seed, bool faulty)
      : draws_(seed, faulty ? "faulty" : "sound"), faulty_(faulty) {
    // Not every congestion control and load balancer goes with every protocol and routing.
    while (!experiment) {
      text = fmt::format("seed = {}\n", seed);
      add_topology();
      add_transport();
      for (std::uint32_t job = 0, jobs = 1 + draws_.below(2); job < jobs; ++job) add_job(job);
      if (faulty) add_faults();
      try {
        experiment = std::make_unique<Experiment>(parse_experiment(text).settings);
      } catch (const InputError& error) {
        INFO(text);
        REQUIRE_THAT(error.what(), says("transport.congestion_control:") ||
                                       says("routing.load_balancing:") || says("cannot be pinned"));
      }
    }
  }

  std::string text;
  std::unique_ptr<Experiment> experiment;

 private:
  std::string any(std::initializer_list<const char*> options) {
    return options.begin()[draws_.below(options.size())];
  }

  template <class Family>
  std::string any(const Registry<Family>& models) {
    return std::string(models[draws_.below(models.size())].name);
  }

  bool one_in(std::uint32_t times) { return draws_.below(times) == 0; }

  void set(const std::string& key, const std::string& value) {
    text += fmt::format("{} = '{}'\n", key, value);
  }

  void add_topology() {
    const std::string kind =
        any({"'star', hosts = 9", "'fat_tree', k = 4",
             "'leaf_spine', leaves = 3, spines = 2, hosts_per_leaf = 4",
             "'leaf_spine', leaves = 2, spines = 2, hosts_per_leaf = 4, dual_homed = true",
             "'leaf_spine', leaves = 4, spines = 1, hosts_per_leaf = 2, uplink_rate = '56G', "
             "uplink_delay = '7us'",
             "'rail_optimized', servers = 4, gpus_per_server = 2, servers_per_leaf = 2",
             "'rail_only', servers = 3, gpus_per_server = 4",
             "'dragonfly', switches_per_group = 2, hosts_per_switch = 2, global_links = 2",
             "'dragonfly_plus', leaves_per_group = 2, groups = 3", "'torus', dimensions = [4, 3]"});
    const std::string rate = any({"25G", "100G", "400G", "800G"});
    const std::string delay = any({"0ns", "100ns", "1us", "10us"});
    text +=
        fmt::format("topology = {{ kind = {}, link_rate = '{}', link_delay = '{}', loss = {} }}\n",
                    kind, rate, delay, faulty_ ? any({"1e-6", "1e-4", "1e-3", "1e-2"}) : "0");
    reroutes_ =
        kind.find("dragonfly") == std::string::npos && kind.find("torus") == std::string::npos;
    if (kind.starts_with("'dragonfly"))
      set("routing.algorithm", any({"minimal", "valiant", "ugal"}));
    if (one_in(4)) set("switch.latency", "300ns");
    set("host.stack", any({"ideal", "gpudirect"}));
  }

  void add_transport() {
    const std::string protocol = any({"roce", "roce", "lossy_roce", "infiniband", "uec"});
    set("transport.protocol", protocol);
    set("transport.congestion_control", any(built_in_congestion_schemes()));
    set("routing.load_balancing", any(built_in_load_balancers()));
    set("transport.mtu", any({"1000", "4096"}));
    text += fmt::format("transport.ack_every = {}\n", any({"1", "7", "64"}));
    text += fmt::format("transport.connections_per_peer = {}\n", any({"1", "1", "3"}));
    text += "transport.retries = 30\ntrace.fault_costs = false\n";
    if (one_in(4)) set("transport.window", any({"5000", "bdp"}));
    if (one_in(2)) text += "ecn = { enabled = true, kmin = '5KB', kmax = '40KB' }\n";
    if (protocol != "infiniband" && one_in(4)) set("transport.ack_class", "data");
    // Buffers that these small jobs can fill.
    if (protocol != "roce") {
      if (one_in(2)) set("switch.buffer_per_port", "80KB");
    } else if (one_in(2)) {
      text += "switch.buffer_per_port = '40MB'\npfc.xoff = '12KB'\n";
    }
    if (protocol == "lossy_roce" && text.find("buffer_per_port") == std::string::npos && one_in(2))
      set("switch.buffer", "400KB");
  }

  void add_job(std::uint32_t index) {
    const std::string job = fmt::format("job.{}.", index);
    const std::string operation =
        any({"all_reduce", "all_gather", "all_to_all", "broadcast", "", ""});
    set(job + "kind", operation.empty() ? any({"incast", "permutation"}) : "collective");
    if (!operation.empty()) set(job + "operation", operation);
    if (!operation.empty() && one_in(2)) set(job + "algorithm", "best");
    set(job + "size", std::to_string(one_in(5) ? draws_.below(20) : draws_.below(300'000)));
    set(job + "start", any({"0us", "3us"}));
    if (index > 0 && one_in(2)) text += job + "class = 1\n";
  }

  void add_faults() {
    const std::string start = any({"2us", "9us", "30us"});
    if (one_in(2)) {
      set("fault.0.kind", "switch_down");
      set("fault.0.switch", "leaf0");
    } else if (text.find("spines = 2") != std::string::npos ||
               text.find("fat_tree") != std::string::npos) {
      text += "fault.0.kind = 'link_down'\nfault.0.link = ['leaf0', 'spine0']\n";
    } else {
      text += "fault.0.kind = 'link_down'\nfault.0.link = ['host0', 'leaf0']\n";
    }
    set("fault.0.start", start);
    set("fault.0.duration", any({"1us", "40us"}));
    set("fault.0.reroute_delay", reroutes_ ? any({"0us", "5us", "never"}) : "never");
  }

  RandomStream draws_;
  bool faulty_;
  bool reroutes_ = false;
};

void check_properties(int seed, bool faulty) {
  const RandomExperiment random(seed, faulty);
  const Experiment& experiment = *random.experiment;
  INFO(random.text);
  const Result result = experiment.run({.threads = 1});
  REQUIRE(to_text(result.outcome.status) == "completed");

  Bytes delivered;
  for (const FlowRecord& flow : result.outcome.flows) {
    REQUIRE(flow.delivered == flow.size);
    delivered += flow.delivered;
  }
  CHECK(delivered == experiment.traffic().payload);
  for (const JobResult& job : result.jobs) CHECK(job.time >= job.estimate.lower_bound);
  if (!faulty && experiment.config().cluster.switches.lossless())
    CHECK(result.counters->drops == 0);

  CHECK(experiment.run({.threads = 1, .strict = true}).fingerprint == result.fingerprint);
  CHECK(experiment.run({.threads = 2}).fingerprint == result.fingerprint);
  CHECK(experiment.run({.threads = 3}).fingerprint == result.fingerprint);
}

// Set FABRICSIM_PROPERTY_CASES to search further.
int property_cases() {
  const char* given = std::getenv("FABRICSIM_PROPERTY_CASES");
  return given != nullptr ? std::stoi(given) : 100;
}

}  // namespace

TEST_CASE("Bytes are conserved, bounds hold, and order and threads change nothing", "[threads]") {
  check_properties(GENERATE(range(0, property_cases())), false);
}

TEST_CASE("The same holds with random loss and flapping links", "[threads]") {
  check_properties(GENERATE(range(0, property_cases())), true);
}

TEST_CASE("Threads that really share the work give the same result", "[threads]") {
  const std::string protocol = GENERATE("roce", "infiniband", "uec");
  const Experiment experiment(
      parse_experiment("topology = { kind = 'fat_tree', k = 8, loss = 1e-4 }\n"
                       "job = { kind = 'permutation', size = '400KB' }",
                       {"transport.protocol=" + protocol, "trace.fault_costs=false"})
          .settings);
  const Result alone = experiment.run({.threads = 1});
  const Result shared = experiment.run({.threads = 3});
  CHECK(alone.completed());
  CHECK(shared.fingerprint == alone.fingerprint);
  CHECK(shared.outcome.series.ports == alone.outcome.series.ports);
  CHECK(shared.outcome.series.flows == alone.outcome.series.flows);
  CHECK(shared.outcome.series.queue_bytes == alone.outcome.series.queue_bytes);
}

}  // namespace fabricsim
