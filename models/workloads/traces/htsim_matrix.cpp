#include "models/workloads/traces/htsim_matrix.hpp"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "models/workloads/traces/trace_format.hpp"
#include "sim/text/text.hpp"
#include "sim/text/text_file.hpp"

namespace fabricsim {
namespace {

class MatrixReader {
 public:
  MatrixReader(const std::string& path, std::uint32_t ranks, std::optional<Time> start_unit)
      : file_(path),
        start_unit_(start_unit),
        trace_{.path = path, .ranks = ranks, .graphs = std::vector<TaskGraph>(ranks)} {}

  HtsimMatrix read() {
    while (const auto line = file_.next_line()) {
      const std::string code = lower_case(line->substr(0, line->find('#')));
      if (const std::size_t arrow = code.find("->"); arrow != std::string::npos) {
        read_flow(std::string_view(code).substr(0, arrow),
                  words_of(std::string_view(code).substr(arrow + 2)));
      } else if (const Words words = words_of(code); !words.empty()) {
        read_other(words);
      }
    }
    if (flows_ == 0) throw file_.error("there are no flows; add one");
    if (flows_ != counts_["connections"]) {
      throw trace_.error(fmt::format("its header gives {} Connections, but it has {}",
                                     counts_["connections"], flows_));
    }
    const Time first = starts_.empty() ? Time() : std::ranges::min(starts_, {}, &Start::time).time;
    for (const auto& [time, flow] : starts_) {
      if (time == first) continue;
      link(add(flow.rank, {.duration = time - first, .name = "a start time"}), flow);
    }
    for (const auto& [id, trigger] : triggers_) wire(id, trigger);
    return {std::move(trace_), first, flows_};
  }

 private:
  using Words = std::vector<std::string_view>;

  struct Place {
    RankId rank;
    TaskId op;
  };

  struct Connection {
    RankId source;
    RankId destination;
    std::uint32_t channel;
  };

  struct Start {
    Time time;
    Place flow;
  };

  struct Trigger {
    std::int64_t line = 0;  // of its definition, or else of a use
    bool defined = false;
    bool multishot = false;
    std::int64_t firings_needed = 1;
    std::vector<Place> firers;
    std::vector<Place> targets;
  };

  Place add(RankId rank, Task op) { return {rank, trace_.add(rank, std::move(op))}; }

  void read_other(const Words& words) {
    const std::string keyword(words[0]);
    if (keyword == "trigger") return read_trigger(words);
    if (keyword == "failure") {
      throw file_.error(
          "a job cannot fail links; remove this, and add a [[fault]] to the experiment");
    }
    const bool counts = keyword == "nodes" || keyword == "connections" || keyword == "triggers" ||
                        keyword == "failures";
    if (!counts || words.size() != 2) {
      throw file_.error(
          "expected Nodes, Connections or Triggers with a count, a flow such as "
          "'0->1 start 0 size 1000', or a trigger");
    }
    counts_[keyword] = file_.to_integer(words[1], keyword, 0, kMostTasks);
  }

  Trigger& trigger_named(std::string_view id) {
    Trigger& trigger = triggers_[file_.to_integer(id, "a trigger's id")];
    if (!trigger.defined) trigger.line = file_.line();
    return trigger;
  }

  void read_trigger(const Words& words) {
    const bool is_barrier = words.size() == 6 && words[3] == "barrier" && words[4] == "count";
    const bool is_shot = words.size() == 4 && (words[3] == "oneshot" || words[3] == "multishot");
    if (!(is_barrier || is_shot) || words[1] != "id") {
      throw file_.error("write 'trigger id T' and then oneshot, multishot or 'barrier count K'");
    }
    Trigger& trigger = trigger_named(words[2]);
    if (std::exchange(trigger.defined, true)) throw file_.error("this trigger is defined twice");
    trigger.multishot = words[3] == "multishot";
    if (is_barrier) trigger.firings_needed = file_.to_integer(words[5], "the count", 1);
  }

  RankId node(std::string_view text) {
    if (counts_["nodes"] == 0) throw file_.error("'Nodes N' must come before the flows");
    const std::int64_t number = file_.to_integer(text, "a node", 0, counts_["nodes"] - 1);
    if (number < trace_.ranks) return static_cast<RankId>(number);
    throw file_.error(fmt::format("{} is not one of the job's {} hosts", number, trace_.ranks));
  }

  std::map<std::string_view, std::string_view> settings_of(Words words) const {
    static const std::vector<std::string> kKeys{
        "id", "msg", "start", "trigger", "size", "send_done_trigger", "recv_done_trigger", "prio"};
    const auto message = std::ranges::find(words, "msg");  // whose number may be left out
    if (message != words.end() &&
        (message + 1 == words.end() || !parse_number<double>(message[1]))) {
      words.insert(message + 1, "0");
    }
    if (words.size() % 2 == 0) throw file_.error("after 'S->D', each keyword needs one value");
    std::map<std::string_view, std::string_view> settings;
    for (std::size_t at = 1; at < words.size(); at += 2) {
      if (std::ranges::count(kKeys, words[at]) == 0) {
        throw file_.error(fmt::format("'{:.40}' is none of {}", words[at], one_of(kKeys)));
      }
      if (!settings.emplace(words[at], words[at + 1]).second) {
        throw file_.error(fmt::format("{} is given twice", words[at]));
      }
    }
    if (!settings.contains("size") || settings.contains("start") == settings.contains("trigger")) {
      throw file_.error("a flow needs a size, and either a start or a trigger");
    }
    return settings;
  }

  // A flow has a channel, and so a connection, of its own, unless it is a `msg` on that of its id.
  std::uint32_t channel_of(std::map<std::string_view, std::string_view>& settings, RankId source,
                           RankId destination) {
    const Connection own{source, destination, static_cast<std::uint32_t>(flows_++)};
    const Connection& first = connections_.emplace(settings["id"], own).first->second;
    if (!settings.contains("msg")) return own.channel;
    if (settings["id"].empty()) throw file_.error("a msg needs the id of its connection");
    if (first.source == source && first.destination == destination) return first.channel;
    throw file_.error(fmt::format("this id is that of a connection from {} to {}; choose another",
                                  first.source, first.destination));
  }

  void read_flow(std::string_view from, const Words& words) {
    auto settings = settings_of(words);
    const RankId source = node(from);
    const RankId destination = node(words[0]);
    if (source == destination) throw file_.error("this flow goes from a host to itself; remove it");
    if (settings.contains("prio")) trace_.note("priorities, ignored");
    const bool awaited = settings.contains("recv_done_trigger");
    Task op{.kind = Task::Kind::kSend,
            .peer = destination,
            .channel = channel_of(settings, source, destination),
            .tag = awaited ? tags_++ : Task::kUnreceived,
            .size = Bytes(file_.to_integer(settings["size"], "size", 0, kLargestTask.count())),
            .name = fmt::format("line {}", file_.line())};
    const Place send = add(source, op);
    if (settings.contains("start")) starts_.push_back({start_time(settings["start"]), send});
    if (settings.contains("trigger")) trigger_named(settings["trigger"]).targets.push_back(send);
    if (settings.contains("send_done_trigger")) {
      trigger_named(settings["send_done_trigger"]).firers.push_back(send);
    }
    if (!awaited) return;
    op.kind = Task::Kind::kReceive;
    op.peer = source;
    trigger_named(settings["recv_done_trigger"]).firers.push_back(add(destination, op));
  }

  Time start_time(std::string_view text) const {
    const double count = file_.to_real(text, "start");
    if (count == 0) return {};
    if (!start_unit_) {
      throw file_.error(
          "versions of htsim differ on the unit of start; set the job's start_unit "
          "to \"ps\" (csg-htsim) or \"us\" (uet-htsim)");
    }
    if (count > 0 && count <= kLongestTask / *start_unit_) return start_unit_->scaled(count);
    throw file_.error("a flow must start within 1e6 s, and not before 0");
  }

  // A trigger lives on the host of its first flow.
  void wire(std::int64_t id, const Trigger& trigger) {
    const auto refuse = [&](const std::string& cause) {
      throw error_at(file_.path(), trigger.line, fmt::format("trigger {} {}", id, cause));
    };
    if (!trigger.defined) refuse("is never defined");
    if (trigger.targets.empty()) return trace_.note("triggers that start no flow, ignored");
    const auto needed = trigger.multishot ? std::ssize(trigger.targets) : trigger.firings_needed;
    if (std::ssize(trigger.firers) < needed) {
      refuse(fmt::format("needs {} firings to start its flows, but gets {}", needed,
                         trigger.firers.size()));
    }
    const Place gate =
        add(trigger.targets.front().rank,
            {.kind = trigger.multishot ? Task::Kind::kMultishot : Task::Kind::kCompute,
             .quorum = static_cast<std::uint32_t>(needed),
             .name = fmt::format("trigger {} on line {}", id, trigger.line)});
    for (const Place firer : trigger.firers) link(firer, gate);
    for (const Place target : trigger.targets) link(gate, target);
  }

  // Hosts learn of each other only by packets, so between them an empty message carries the news.
  void link(Place earlier, Place later) {
    if (earlier.rank != later.rank) {
      trace_.note("triggers' signals to other hosts, each sent as an empty message");
      Task signal{.kind = Task::Kind::kSend,
                  .buffered = true,
                  .peer = later.rank,
                  .channel = static_cast<std::uint32_t>(flows_),
                  .tag = tags_++,
                  .name = "a trigger's signal"};
      link(earlier, add(earlier.rank, signal));
      signal.kind = Task::Kind::kReceive;
      signal.peer = earlier.rank;
      earlier = add(later.rank, signal);
    }
    trace_.graphs[later.rank].require(later.op, earlier.op);
  }

  TextFile file_;
  std::optional<Time> start_unit_;
  Schedule trace_;
  std::map<std::string, std::int64_t> counts_;  // of the header
  std::int64_t flows_ = 0;
  std::int64_t tags_ = 0;
  std::map<std::string, Connection> connections_;  // by id
  std::vector<Start> starts_;
  std::map<std::int64_t, Trigger> triggers_;
};

}  // namespace

HtsimMatrix read_htsim_matrix(const std::string& path, std::uint32_t ranks,
                              std::optional<Time> start_unit) {
  return MatrixReader(path, ranks, start_unit).read();
}

}  // namespace fabricsim
