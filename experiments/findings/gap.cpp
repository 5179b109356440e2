#include "experiments/findings/gap.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "experiments/findings/job_load.hpp"
#include "sim/text/quantity_text.hpp"
#include "sim/text/text.hpp"

namespace fabricsim {
namespace {

constexpr double kMargin = 0.05;  // a smaller excess is no gap, and a smaller share of one no cause

struct Candidate {
  std::string kind;
  std::string message;
  Time load;             // that it adds to the busiest link
  Time waiting;          // that its counters show, whether or not the job was the later for it
  bool notable = false;  // worth a note even if it cost nothing
  Time cost;
};

// The port at which some measure is greatest.
struct Peak {
  PortId port = 0;
  Time time;
};

class GapAnalysis {
 public:
  GapAnalysis(const Setup& setup, const Result& result, std::uint32_t job)
      : setup_(setup),
        fabric_(setup.fabric()),
        result_(result),
        ports_(result.outcome.ports),
        job_(job),
        load_(setup, result, job),
        time_(std::min(result.jobs[job].time, result.outcome.end - result.jobs[job].start)),
        floor_(result.jobs[job].estimate.alpha_beta) {}

  // The loads climb from the α-β time to that of the busiest link, one cause a step. For the rest
  // of the job's time that link stood idle, which is shared out in proportion to the waiting.
  std::vector<Candidate> candidates() {
    const auto own_load = [&](PortId port) { return load_.own[port]; };
    const Peak sender = peak(Place::kNic, own_load);
    const Peak receiver = peak(Place::kLastHop, own_load);
    const Cut cut = tightest_cut(fabric_, load_.own, ports_);
    const Peak link = peak(Place::kBetweenSwitches, own_load);
    const Peak shared = peak(Place::kAnywhere, [&](PortId port) {
      return load_.others[port] > Time() ? load_.own[port] + load_.others[port] : Time();
    });
    const Time sender_cost = raise_floor(sender.time);
    const Time receiver_cost = raise_floor(receiver.time);
    const Time cut_cost = raise_floor(cut.even_load);
    const Time link_cost = raise_floor(link.time);
    const Time shared_cost = raise_floor(shared.time);

    // Flows that meet only briefly leave the totals even, but they leave a queue.
    const Peak queue = deepest_queue(Place::kBetweenSwitches);
    const bool narrow = cut.even_load > sender.time.scaled(1 + kMargin);
    const Time waiting = shared_cost > Time() ? Time() : queue.time;
    if (cut_cost > Time() || narrow) oversubscription(cut, cut_cost, narrow ? waiting : Time());
    if (link_cost > Time()) {
      collisions(link, link_cost, narrow ? Time() : waiting);
    } else if (!narrow && waiting > Time()) {
      brief_collisions(queue);
    }
    incast(receiver, receiver_cost);
    if (sender_cost > Time()) busy_sender(sender, sender_cost);
    if (shared_cost > Time()) other_jobs(shared, shared_cost);
    pauses();
    rate_cuts();
    retransmission();
    share_out(std::max(Time(), time_ - floor_));
    return std::move(candidates_);
  }

 private:
  enum class Place { kNic, kLastHop, kBetweenSwitches, kAnywhere };

  Place place_of(PortId port) const {
    if (fabric_.is_host(fabric_.ports[port].node)) return Place::kNic;
    return fabric_.is_host(fabric_.ports[port].peer) ? Place::kLastHop : Place::kBetweenSwitches;
  }

  // Among the ports that the job uses.
  template <class Measure>
  Peak peak(Place place, Measure measure) const {
    Peak best;
    for (PortId port = 0; port < ports_.size(); ++port) {
      if (load_.own[port] == Time()) continue;
      if (place != Place::kAnywhere && place_of(port) != place) continue;
      if (const Time time = measure(port); time > best.time) best = {port, time};
    }
    return best;
  }

  // The greatest sum over the job's flows from one host.
  template <class Measure>
  Time worst_host(Measure measure) const {
    std::vector<Time> sums(fabric_.hosts);
    for (const FlowRecord& flow : result_.outcome.flows) {
      if (flow.job == job_) sums[flow.source] += measure(flow);
    }
    return std::ranges::max(sums);
  }

  std::int64_t total(std::int64_t FlowRecord::* counter) const {
    std::int64_t sum = 0;
    for (const FlowRecord& flow : result_.outcome.flows)
      sum += flow.job == job_ ? flow.*counter : 0;
    return sum;
  }

  // As the time to drain it. A queue behind a paused port is an effect, not an origin.
  Peak deepest_queue(Place place) const {
    return peak(place, [&](PortId port) {
      if (ports_[port].paused > load_.own[port].scaled(kMargin)) return Time();
      return (1_s).scaled(ports_[port].peak_queue.real() * 8 / fabric_.ports[port].rate.real());
    });
  }

  Time raise_floor(Time load) {
    const Time raised = std::max(floor_, std::min(load, time_));
    return raised - std::exchange(floor_, raised);
  }

  void share_out(Time idle) {
    Time all_waiting;
    for (const Candidate& candidate : candidates_) all_waiting += candidate.waiting;
    const double share = all_waiting > idle ? idle / all_waiting : 1;
    for (Candidate& candidate : candidates_) {
      candidate.cost = candidate.load + candidate.waiting.scaled(share);
    }
  }

  std::string name(PortId port) const { return fabric_.port_name(port); }

  void oversubscription(const Cut& cut, Time cost, Time waiting) {
    candidates_.push_back(
        {"oversubscription",
         fmt::format(
             "Oversubscription: even if evenly spread, the traffic over {} like {} needs {}.",
             counted(std::ssize(cut.ports), "link"), name(cut.ports[0]), readable(cut.even_load)),
         cost, waiting});
  }

  void collisions(Peak link, Time cost, Time waiting) {
    if (load_.flows[link.port] <= 1) {
      candidates_.push_back(
          {"slow_link",
           fmt::format("A slow or unevenly loaded link: {} needs {} at {}.", name(link.port),
                       readable(link.time), readable(fabric_.ports[link.port].rate)),
           cost, waiting});
      return;
    }
    std::vector<PortId> crowded;
    for (PortId port = 0; port < ports_.size(); ++port) {
      const bool delays = load_.own[port] > link.time - cost && load_.flows[port] > 1;
      if (delays && place_of(port) == Place::kBetweenSwitches) crowded.push_back(port);
    }
    std::ranges::stable_sort(crowded, std::greater(), [&](PortId port) { return load_.own[port]; });
    const std::string worst = joined(
        std::span(crowded).first(std::min<std::size_t>(crowded.size(), 3)), ", ",
        [&](PortId port) { return counted(load_.flows[port], "flow") + " on " + name(port); });
    candidates_.push_back(
        {"hash_collisions",
         fmt::format("Hash collisions overload {}: {}. The first needs {}.",
                     counted(std::ssize(crowded), "link"), worst, readable(link.time)),
         cost, waiting});
  }

  void brief_collisions(Peak queue) {
    const std::uint32_t flows = load_.flows[queue.port];
    const std::string depth = readable(ports_[queue.port].peak_queue);
    if (flows > 1) {
      candidates_.push_back(
          {"hash_collisions",
           fmt::format("Hash collisions that come and go: {} share {}, whose queue "
                       "reached {}.",
                       counted(flows, "flow"), name(queue.port), depth),
           Time(), queue.time});
    } else {
      candidates_.push_back({"queueing",
                             fmt::format("The queue of {} reached {}.", name(queue.port), depth),
                             Time(), queue.time});
    }
  }

  void incast(Peak receiver, Time load_cost) {
    const Peak queue = deepest_queue(Place::kLastHop);
    const PortId port = load_cost > queue.time ? receiver.port : queue.port;
    if (place_of(port) != Place::kLastHop) return;
    if (load_.flows[port] <= 1) {
      if (load_cost > Time()) collisions(receiver, load_cost, Time());
      return;
    }
    const PortRecord& record = ports_[port];
    const bool overran = record.ecn_marks + record.drops + record.trims > record.lost_on_link;
    candidates_.push_back(
        {"incast",
         fmt::format("Incast: {} converge on {}, which needs {} for them; its queue reached {}.",
                     counted(load_.flows[port], "flow"), name(port), readable(load_.own[port]),
                     readable(ports_[port].peak_queue)),
         load_cost, queue.time,
         overran || (queue.time > time_.scaled(kMargin) && queue.time > 10_us)});
  }

  void busy_sender(Peak sender, Time cost) {
    candidates_.push_back(
        {"busy_sender",
         fmt::format("One NIC has more than its share: {} needs {} to send {}.", name(sender.port),
                     readable(sender.time), counted(load_.flows[sender.port], "flow")),
         cost});
  }

  void other_jobs(Peak shared, Time cost) {
    candidates_.push_back({"other_jobs",
                           fmt::format("Other jobs share its links: they take about {} of {}.",
                                       readable(load_.others[shared.port]), name(shared.port)),
                           cost});
  }

  // The first port to send a pause, and the deepest queue of its switch, which filled the buffer.
  std::string origin_of_pauses() const {
    const auto nics = std::span(ports_).first(fabric_.first_port[fabric_.hosts]);
    if (const auto slow = std::ranges::max_element(nics, {}, &PortRecord::pauses_sent);
        slow->pauses_sent > 0) {
      return fmt::format("They began at {}, which could not keep up.", name(slow - nics.begin()));
    }
    if (setup_.config().cluster.switches.credits) {
      const auto deepest = std::ranges::max_element(ports_, {}, &PortRecord::peak_queue);
      if (deepest->peak_queue <= setup_.config().cluster.transport.wire.largest_frame() * 4) {
        return "No queue built up, so the buffers are too small for the links' round trip.";
      }
      return fmt::format("The deepest queue was at {}.", name(deepest - ports_.begin()));
    }
    const std::vector<PfcEvent>& events = result_.outcome.pfc_events;
    const PortId most =
        std::ranges::max_element(ports_, {}, &PortRecord::pauses_sent) - ports_.begin();
    const PortId first = events.empty() ? most : events.front().port;
    const NodeId node = fabric_.ports[first].node;
    const auto deepest = std::ranges::max_element(ports_.begin() + fabric_.first_port[node],
                                                  ports_.begin() + fabric_.first_port[node + 1], {},
                                                  &PortRecord::peak_queue);
    const std::string when = events.empty()
                                 ? "Most came from"
                                 : fmt::format("They began at {} from", readable(events[0].time));
    return fmt::format("{} {}, behind the queue of {}.", when, name(first),
                       name(deepest - ports_.begin()));
  }

  void pauses() {
    const Peak paused = peak(Place::kAnywhere, [&](PortId port) { return ports_[port].paused; });
    if (paused.time == Time()) return;
    const bool credits = setup_.config().cluster.switches.credits;
    candidates_.push_back(
        {credits ? "credit_stalls" : "pfc_pauses",
         fmt::format("{} held {} for {}. {}", credits ? "Want of credit" : "PFC pauses",
                     name(paused.port), readable(paused.time), origin_of_pauses()),
         Time(), paused.time, true});
  }

  void rate_cuts() {
    const Time idle = worst_host([](const FlowRecord& flow) { return flow.throttled; });
    if (idle == Time()) return;
    const TransportSettings& transport = setup_.config().cluster.transport;
    std::string limit = "Rate cuts by " + transport.congestion_control;
    if (transport.window)
      limit = transport.congestion_control == "none" ? "transport.window"
                                                     : limit + " and transport.window";
    std::string message = fmt::format("{} left a NIC idle for {}", limit, readable(idle));
    const Peak marks =
        peak(Place::kAnywhere, [&](PortId port) { return Time(ports_[port].ecn_marks); });
    if (marks.time > Time() && transport.needs.marks()) {
      if (transport.needs.cnps) message += ", after " + counted(total(&FlowRecord::cnps), "CNP");
      message += "; most ECN marks were at " + name(marks.port);
    }
    candidates_.push_back({"rate_cuts", message + ".", Time(), idle});
  }

  void retransmission() {
    const std::int64_t resent = total(&FlowRecord::retransmits);
    if (resent == 0) return;
    Time waited;
    for (const FlowRecord& flow : result_.outcome.flows) {
      if (flow.job == job_) waited = std::max(waited, std::min(flow.timed_out, time_));
    }
    const double share =
        static_cast<double>(resent) / static_cast<double>(resent + total(&FlowRecord::packets));
    const Peak wasted = peak(
        Place::kAnywhere, [&](PortId port) { return result_.busy(fabric_, port).scaled(share); });
    std::string message =
        fmt::format("Retransmission: {} went again, with {}", counted(resent, "packet"),
                    counted(total(&FlowRecord::timeouts), "timeout"));
    const Peak drops =
        peak(Place::kAnywhere, [&](PortId port) { return Time(ports_[port].drops); });
    if (drops.time > Time()) {
      message += fmt::format("; most drops were at {} ({})", name(drops.port), drops.time.count());
    }
    const Peak trims =
        peak(Place::kAnywhere, [&](PortId port) { return Time(ports_[port].trims); });
    if (trims.time > Time()) {
      message += fmt::format("; most trims were at {} ({})", name(trims.port), trims.time.count());
    }
    candidates_.push_back({"retransmission", message + ".", Time(), waited + wasted.time, true});
  }

  const Setup& setup_;
  const Fabric& fabric_;
  const Result& result_;
  const std::vector<PortRecord>& ports_;
  std::uint32_t job_;
  JobLoad load_;
  Time time_;
  Time floor_;
  std::vector<Candidate> candidates_;
};

}  // namespace

std::vector<Finding> explain_gap(const Setup& setup, const Result& result, std::uint32_t job) {
  const JobResult& timing = result.jobs[job];
  const Time gap = timing.ratio() > 1 + kMargin ? timing.time - timing.estimate.alpha_beta : Time();
  std::vector<Candidate> candidates = GapAnalysis(setup, result, job).candidates();
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::cost);

  std::vector<Finding> findings;
  Time unexplained = gap;
  for (const Candidate& candidate : candidates) {
    if (gap > Time() && candidate.cost >= gap.scaled(kMargin)) {
      findings.push_back(
          {candidate.kind, candidate.message, Severity::kCause, job, candidate.cost});
      unexplained -= candidate.cost;
    } else if (candidate.notable) {
      findings.push_back({candidate.kind, candidate.message, Severity::kNote, job});
    }
  }
  if (unexplained > gap / 2) {
    findings.push_back({"unexplained",
                        "No counter explains this part. The formula leaves out ACKs, short queues, "
                        "contention within a server, and ranks that wait for each other.",
                        Severity::kCause, job, unexplained});
  }
  return findings;
}

}  // namespace fabricsim
