// States the ns-3 RDMA model of HPCC and SimAI in the general parameters. docs/ns3.md has the map.
#include <algorithm>
#include <filesystem>
#include <set>

#include <fmt/core.h>

#include "experiments/config/resolved_config.hpp"
#include "experiments/import/importer.hpp"
#include "experiments/import/ns3_config.hpp"
#include "experiments/import/ns3_fabric.hpp"
#include "experiments/run/experiment.hpp"
#include "models/workloads/jobs/hpcc_flows.hpp"
#include "sim/model.hpp"
#include "sim/text/text_file.hpp"
#include "topologies/formats/edge_list.hpp"

namespace fabricsim {
namespace {

enum Ns3Mode : std::uint8_t {
  kModeDcqcn = 1,
  kModeHpcc = 3,
  kModeTimely = 7,
  kModeDctcp = 8,
  kModePint = 10
};

// A SimAI header ends in the GPU's name, where an HPCC file has a node's number.
bool is_simai_topology(const std::string& path) {
  TextFile file(path);
  EdgeList list(file);
  std::string_view word;
  for (int count = 0; count < 6; ++count) word = list.word("its first link");
  return !parse_number<double>(word);
}

std::vector<std::int64_t> classes_in(const std::string& flow_file) {
  TextFile file(flow_file);
  std::set<std::int64_t> classes;
  for_each_hpcc_flow(file, [&](const HpccFlow& flow) { classes.insert(flow.traffic_class); });
  return {classes.begin(), classes.end()};
}

class Ns3Translation {
 public:
  Ns3Translation(const ImportRequest& request, const Catalog& catalog)
      : request_(&request),
        catalog_(&catalog),
        config_(request.config),
        settings_(request.config) {}

  Imported run() {
    check_dialect();
    read_topology();
    set_time_limit();
    set_buffers();
    set_transport();
    set_control();
    set_window();
    set_losses();
    set_jobs();
    const Experiment accepted(settings_, *catalog_);
    std::vector<std::string> notes = config_.notes();
    for (const Finding& note : accepted.notes()) notes.push_back(note.message);
    if (accepted.config().jobs.empty())
      notes.emplace_back("the experiment has no traffic; add a [[job]]");
    return {resolved_config(printed_), notes};
  }

 private:
  // `from` is the config's key, to be blamed if the value is refused.
  template <class T>
  void set(const std::string& key, const T& typed, const std::string& from = "") {
    const Value value = ValueType<T>::write(typed);
    settings_.set(key, {value, from.empty() ? request_->config : config_.place(from), ""});
    printed_.declare({.key = key, .value = value});
  }

  void set_word(const std::string& key, const std::string& word) { set(key, word); }

  template <class Result>
  void carry(const std::string& key, const std::string& from,
             Result (Ns3Config::*read)(const std::string&)) {
    set(key, (config_.*read)(from), from);
  }

  void carry_real(const std::string& key, const std::string& from) {
    set(key, config_.real(from), from);
  }

  void carry_integer(const std::string& key, const std::string& from) {
    set(key, config_.integer(from), from);
  }

  // A switch of the model of which only one position exists here.
  void expect(const std::string& key, std::int64_t value, std::string_view instead) {
    if (config_.integer(key) != value) config_.disregard(key, instead);
  }

  std::string input_file(const std::string& key, const std::string& given,
                         std::string_view option) {
    if (!given.empty())
      return std::filesystem::weakly_canonical(std::filesystem::absolute(given)).string();
    if (!config_.has(key))
      throw config_.error(key, fmt::format("is missing; add it, or give {}", option));
    if (const std::optional<std::string> found = config_.find_file(key)) return *found;
    throw config_.error(key,
                        fmt::format("cannot find '{}' from the config's folder, the one above or "
                                    "this one; give {}",
                                    config_.text(key), option));
  }

  void check_dialect() {
    if (config_.has("KMIN") && !config_.has("KMIN_MAP")) {
      throw config_.error(
          "KMIN",
          "this is a config of ns3-rdma, whose DCQCN, buffers and flows differ from "
          "those of HPCC's model; to run it as that model, give KMIN_MAP, KMAX_MAP "
          "and PMAX_MAP");
    }
    if (config_.flag("LB_MODE")) {
      throw config_.error("LB_MODE",
                          "of ConWeave's load balancers only 0, ECMP, is here; set 0, and then "
                          "choose the experiment's routing.load_balancing");
    }
    if (config_.has("RANDOM_SEED")) carry_integer("seed", "RANDOM_SEED");
  }

  void read_topology() {
    const std::string path = input_file("TOPOLOGY_FILE", request_->topology, "--topology");
    set_word("topology.kind", "file");
    set_word("topology.path", path);
    set_word("topology.format", is_simai_topology(path) ? "simai" : "hpcc");
    if (config_.real("ERROR_RATE_PER_LINK") > 0) carry_real("topology.loss", "ERROR_RATE_PER_LINK");
    bare_.emplace(settings_, *catalog_);
  }

  void set_time_limit() {
    // ConWeave's fork runs on for 10 s after its last flow may start.
    const bool runs_on = config_.has("FLOWGEN_STOP_TIME");
    const std::string key = runs_on ? "FLOWGEN_STOP_TIME" : "SIMULATOR_STOP_TIME";
    const double seconds = config_.real(key) + (runs_on ? 10 : 0);
    if (seconds < in_seconds(kNever) / 2) set("time_limit", (1_s).scaled(seconds), key);
  }

  Bytes scaled_size(const std::string& key, Bytes unit, double count) const {
    if (count > 1024_GiB / unit) throw config_.error(key, "is too large");
    return unit.scaled(count);
  }

  Bytes buffer() { return scaled_size("BUFFER_SIZE", 1_MiB, config_.real("BUFFER_SIZE")); }

  bool pauses() { return config_.flag("ENABLE_PFC") && config_.real("PAUSE_TIME") > 0; }

  void set_buffers() {
    ByRate<Bytes> headroom;
    ByRate<double> alpha;
    for (const auto& [rate, port] : ns3_ports(bare_->fabric())) {
      headroom.values.emplace_back(rate, port.headroom);
      alpha.values.emplace_back(rate, port.alpha);
    }
    set("switch.buffer", buffer(), "BUFFER_SIZE");
    set("switch.reserve", 4096_B);
    set("switch.alpha", alpha);
    if (!pauses()) {
      set("pfc.enabled", false);
      return;
    }
    set("pfc.headroom", headroom);
    set("pfc.xon_offset", 3072_B);
  }

  void set_transport() {
    const std::int64_t mode = config_.integer("CC_MODE");
    // Telemetry, or a timestamp. An ACK has 46 bytes besides, and is padded to 60.
    const Bytes extra = mode == kModeHpcc ? 42_B : (mode == kModeTimely ? 8_B : 0_B);
    set("transport.mtu", payload(), "PACKET_PAYLOAD_SIZE");
    set("transport.header_size", 48_B + extra);
    set("transport.ack_size", std::max(60_B, 46_B + extra));
    set("transport.flow_control_size", 43_B);
    set("transport.frame_gap", 0_B);
    set("transport.pad_to", 1_B);
    set("transport.ack_every", 1);
    set_word("transport.ack_class", "data");
    set_word("host.stack", "ideal");
    expect("L2_ACK_INTERVAL", 1, "every packet is acknowledged");
    expect("L2_BACK_TO_ZERO", 0, "a sender goes back to its first unacknowledged packet");
    expect("ACK_HIGH_PRIO", 0,
           "ACKs pause with the data, as in that model's switches, and here at NICs too");
    expect("RATE_BOUND", 1, "a sender always keeps to its rate");
  }

  Bytes payload() { return Bytes(config_.integer("PACKET_PAYLOAD_SIZE")); }

  void set_control() {
    const std::int64_t mode = config_.integer("CC_MODE");
    if (mode == kModePint) throw config_.error("CC_MODE", "there is no HPCC-PINT here; 3 is HPCC");
    const bool marks = (mode == kModeDcqcn || mode == kModeDctcp) && config_.flag("ENABLE_QCN");
    if (mode == kModeHpcc) {
      set_hpcc();
    } else if (mode == kModeTimely) {
      set_timely();
    } else if (!marks) {
      set_word("transport.congestion_control", "none");
    } else if (mode == kModeDcqcn) {
      set_dcqcn();
    } else {
      set_dctcp();
    }
    if (!marks) {
      set("ecn.enabled", false);
      return;
    }
    set_threshold("ecn.kmin", "KMIN_MAP");
    set_threshold("ecn.kmax", "KMAX_MAP");
    set("ecn.pmax", ByRate<double>{config_.by_rate("PMAX_MAP")}, "PMAX_MAP");
  }

  void set_threshold(const std::string& key, const std::string& from) {
    ByRate<Bytes> threshold;
    for (const auto& [rate, kilobytes] : config_.by_rate(from)) {
      threshold.values.emplace_back(rate, scaled_size(from, 1_KB, kilobytes));
    }
    set(key, threshold, from);
  }

  void choose_control(const std::string& name, const std::string& step_from) {
    set_word("transport.congestion_control", name);
    carry(name + ".additive_step", step_from, &Ns3Config::rate);
    carry(name + ".min_rate", "MIN_RATE", &Ns3Config::rate);
  }

  void set_dcqcn() {
    set_word("dcqcn.preset", "ns3");
    choose_control("dcqcn", "RATE_AI");
    set_word("transport.notification", "ack");
    carry("dcqcn.hyper_step", "RATE_HAI", &Ns3Config::rate);
    carry("dcqcn.alpha_period", "ALPHA_RESUME_INTERVAL", &Ns3Config::microseconds);
    carry("dcqcn.cut_period", "RATE_DECREASE_INTERVAL", &Ns3Config::microseconds);
    carry("dcqcn.increase_period", "RP_TIMER", &Ns3Config::microseconds);
    carry("dcqcn.clamp_target", "CLAMP_TARGET_RATE", &Ns3Config::flag);
    carry_real("dcqcn.g", "EWMA_GAIN");
    carry_integer("dcqcn.fast_recovery_steps", "FAST_RECOVERY_TIMES");
  }

  void set_hpcc() {
    choose_control("hpcc", "RATE_AI");
    carry_real("hpcc.eta", "U_TARGET");
    carry_integer("hpcc.max_stage", "MI_THRESH");
    carry("hpcc.fast_reaction", "FAST_REACT", &Ns3Config::flag);
    if (config_.flag("GLOBAL_T")) {
      set("hpcc.base_round_trip",
          ns3_window(bare_->fabric(), bare_->routes(), payload()).round_trip);
    } else {
      set_word("hpcc.base_round_trip", "own");
    }
    for (const char* key : {"HAS_WIN", "VAR_WIN"})
      expect(key, 1, "HPCC's window always follows its rate");
    expect("MULTI_RATE", 0, "HPCC keeps one rate, for the busiest hop");
    expect("SAMPLE_FEEDBACK", 0, "HPCC hears from every hop on every ACK");
  }

  // The config has no keys for the thresholds, which are the paper's.
  void set_timely() {
    choose_control("timely", "RATE_AI");
    carry("timely.hyper_step", "RATE_HAI", &Ns3Config::rate);
    set("timely.min_round_trip", 20_us);
    set("timely.t_low", 50_us);
    set("timely.t_high", 500_us);
  }

  void set_dctcp() {
    set_word("dctcp.controls", "rate");
    choose_control("dctcp", "DCTCP_RATE_AI");
    carry_real("dctcp.g", "EWMA_GAIN");
  }

  void set_window() {
    if (!config_.flag("HAS_WIN") && !config_.flag("ENABLE_IRN")) return;  // IRN has one of its own
    if (config_.flag("GLOBAL_T")) {
      set("transport.window", ns3_window(bare_->fabric(), bare_->routes(), payload()).bdp);
    } else {
      set_word("transport.window", "bdp");
      set_word("transport.window_path", "own");
    }
    if (config_.flag("HAS_WIN"))
      carry("transport.window_follows_rate", "VAR_WIN", &Ns3Config::flag);
  }

  std::string link_down_end(std::size_t index) {
    const std::int64_t number = config_.integer("LINK_DOWN", index);
    const auto node = std::ranges::find(bare_->fabric().nodes, number, &Node::number);
    if (node == bare_->fabric().nodes.end()) {
      throw config_.error("LINK_DOWN", fmt::format("the fabric has no node {}", number));
    }
    return node->name();
  }

  void set_losses() {
    const Time down_after = config_.microseconds("LINK_DOWN");
    if (down_after > Time()) {
      set_word("fault.0.kind", "link_down");
      set("fault.0.link", std::vector{link_down_end(1), link_down_end(2)}, "LINK_DOWN");
      set("fault.0.start", 2_s + down_after, "LINK_DOWN");
      set("fault.0.reroute_delay", Time());
    }
    if (config_.flag("ENABLE_IRN")) {
      set_word("transport.loss_recovery", "selective_repeat");
      return;
    }
    if (down_after == Time() && pauses() &&
        std::ranges::max(bare_->fabric().ports, {}, &Port::loss).loss == 0) {
      return;
    }
    // That model has no retransmit timer, and strands a flow that loses its tail. This one is long
    // enough for a full buffer to drain.
    const Rate slowest = std::ranges::min(bare_->fabric().ports, {}, &Port::rate).rate;
    set("transport.timeout", std::clamp(transmission_time(buffer(), slowest), 1_ms, 1_s));
  }

  // In SimAI and ASTRA-sim traffic comes from a workload, and the flow file is a placeholder.
  bool flow_file_is_placeholder() {
    if (!request_->flows.empty()) return false;
    if (!config_.has("FLOW_FILE")) return true;
    const std::optional<std::string> path = config_.find_file("FLOW_FILE");
    if (path && TextFile(*path).next_word().value_or("0") != "0") return false;
    config_.disregard("FLOW_FILE", path
                                       ? "it lists no flows"
                                       : fmt::format("there is no file '{}'; --flows names another",
                                                     config_.text("FLOW_FILE")));
    return true;
  }

  // A job for each class.
  void set_jobs() {
    if (flow_file_is_placeholder()) return;
    const std::string path = input_file("FLOW_FILE", request_->flows, "--flows");
    const std::vector<std::int64_t> classes = classes_in(path);
    for (int index = 0; index < std::max<std::ptrdiff_t>(1, std::ssize(classes)); ++index) {
      const std::string job = fmt::format("job.{}.", index);
      set_word(job + "kind", "flows");
      set_word(job + "path", path);
      set_word(job + "format", "hpcc");
      if (classes.size() <= 1) continue;
      set_word(job + "name", fmt::format("class{}", classes[index]));
      set(job + "only_class", classes[index]);
      set(job + "class", index);
    }
  }

  const ImportRequest* request_;
  const Catalog* catalog_;
  Ns3Config config_;
  Settings settings_;
  Settings printed_;           // the same, in the order to print
  std::optional<Setup> bare_;  // of the topology alone
};

}  // namespace

class Ns3Importer final : public Importer {
 public:
  Imported convert(const ImportRequest& request, const Catalog& catalog) const override {
    return Ns3Translation(request, catalog).run();
  }
};

template std::unique_ptr<Importer> create<Importer, Ns3Importer>();

}  // namespace fabricsim
