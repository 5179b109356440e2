#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <unordered_map>

#include "models/flow/passes.hpp"
#include "models/flow/samples.hpp"

namespace fabricsim {
namespace {

// Rates are steady long before this, and a shorter time shows nothing but their first fall.
constexpr Time kLongestWindow = 20_ms;
constexpr Time kShortestWindow = 200_us;
constexpr std::int64_t kLeastChunks = 2;  // of a flow that is cut short, so that it has two halves
constexpr Bytes kPacedChunk = 128_KiB;    // of a message that something else holds back

// One flow of one instance.
struct Thread {
  Instance* instance;
  FlowDemand flow;
  Route route;
  double work;  // of all of it
  bool is_taken = false;
};

class BottleneckSample final : public Sample {
 public:
  BottleneckSample(Ledger& ledger, const Instance& subject, std::span<const std::uint32_t> cluster)
      : Sample(ledger), subject_(subject), cluster_(cluster) {}

  // Shortens the window until the first link fits, and then takes in the links around it.
  bool choose(double usual_work, double most_work) {
    Time window = std::min(subject_.shared, kLongestWindow);
    set_window(window);
    list_instances();
    const double needed = work_to_add(subject_.link);
    if (needed > usual_work) {
      const Time least = std::min(window, kShortestWindow);
      const Time ample = std::min(window, kLongestWindow / 4);
      window = std::max(window.scaled(usual_work / needed),
                        std::min(ample, window.scaled(most_work / needed)));
      if (window < least) return false;
      set_window(window);
    }
    take(subject_.link);
    // NOLINTNEXTLINE(modernize-loop-convert): the list grows
    for (std::size_t next = 0; next < frontier_.size() && work < usual_work; ++next) {
      const LinkId link = frontier_[next];
      if (is_busy(link) && work + work_to_add(link) <= usual_work) take(link);
    }
    write();
    return std::ranges::count(measured, &subject_) > 0;
  }

  std::vector<Stretch> read(const Outcome& packets) override {
    const std::vector<const PlacedJob*> jobs = copy.jobs();
    Ledger own(ledger_.setting, ledger_.links, jobs);
    const std::vector<Copy::Span> fair = copy.spans(run_with_fair_shares(own, 1 << 30, kNever, {}));
    const std::vector<Copy::Span> real = copy.spans(packets);
    std::vector<Stretch> stretches;
    for (Instance* instance : measured) {
      const auto [fair_half, fair_all] = times_of(*instance, fair);
      const auto [real_half, real_all] = times_of(*instance, real);
      // What was left out goes at the pace of the second half.
      const double steady = fair_all > fair_half ? (real_all - real_half) / (fair_all - fair_half)
                                                 : real_all / fair_all;
      const double share = share_of(*instance);
      stretches.push_back({instance, share * (real_all / fair_all) + (1 - share) * steady});
    }
    return stretches;
  }

 private:
  struct Marks {
    std::uint32_t first;  // items of one flow
    std::uint32_t middle;
    std::uint32_t last;
  };

  // Connections that remember earlier congestion are given some first.
  void set_window(Time window) {
    const bool is_warm = subject_.previous != kNoInstance;
    const Time earliest = is_warm ? ledger_.instances[subject_.previous].end() : subject_.start;
    from_ = earliest -
            (is_warm ? std::min(window, ledger_.instances[subject_.previous].shared) : Time());
    until_ = subject_.start + window;
  }

  double share_of(const Instance& instance) const {
    const Time from = std::max(from_, instance.start);
    return std::max(Time(), std::min(until_, instance.end()) - from) / instance.shared;
  }

  void list_instances() {
    for (const std::uint32_t index : cluster_) {
      Instance& instance = ledger_.instances[index];
      if (instance.start >= until_) break;
      if (instance.end() <= from_) continue;
      const Source& source = ledger_.sources[instance.source];
      const double scale =
          source.operation != nullptr ? 1 : (instance.size + 1_B) / (source.flow.size + 1_B);
      for (const LinkDemand::Use& use : source.demand.uses) {
        users_[use.link].push_back(&instance);
        if (instance.start < subject_.end() && subject_.start < instance.end()) {
          loads_[use.link] += use.busy * scale / in_seconds(instance.alone);
        }
      }
    }
  }

  // Its users would keep it nearly full, so it may queue, or it is what paces them.
  bool is_busy(LinkId link) { return loads_[link] > (ledger_.links.is_pool(link) ? 0.5 : 0.9); }

  // Those that cross the link and are not yet taken.
  std::vector<Thread*> threads_on(LinkId link) {
    std::vector<Thread*> found;
    for (Instance* instance : users_[link]) {
      if (share_of(*instance) == 0) continue;
      const auto [own, is_new] = threads_.try_emplace(instance);
      if (is_new) list_threads(*instance, own->second);
      for (const std::uint32_t index : own->second.by_link[link]) {
        if (!own->second.all[index].is_taken) found.push_back(&own->second.all[index]);
      }
    }
    return found;
  }

  struct Threads {
    std::vector<Thread> all;
    std::unordered_map<LinkId, std::vector<std::uint32_t>> by_link;
  };

  void list_threads(Instance& instance, Threads& threads) {
    const Source& source = ledger_.sources[instance.source];
    Ledger::for_each_flow(source, [&](FlowDemand flow) {
      if (source.operation == nullptr) flow.size = instance.size;
      Route route = ledger_.links.route(source.job, flow);
      for (const Route::Hop& hop : route.hops)
        threads.by_link[hop.link].push_back(threads.all.size());
      const double work = ledger_.links.work(route, flow);
      threads.all.push_back({&instance, flow, std::move(route), work});
    });
  }

  double work_to_add(LinkId link) {
    double sum = 0;
    for (const Thread* thread : threads_on(link)) sum += thread->work * share_of(*thread->instance);
    return sum;
  }

  void take(LinkId link) {
    work += work_to_add(link);
    links_.insert(link);
    seen_.insert(link);
    for (Thread* thread : threads_on(link)) {
      thread->is_taken = true;
      taken_.push_back(thread);
      for (const Route::Hop& hop : thread->route.hops) {
        if (seen_.insert(hop.link).second) frontier_.push_back(hop.link);
      }
    }
  }

  void write() {
    std::ranges::stable_sort(taken_, {},
                             [](const Thread* thread) { return thread->instance->start; });
    for (const Thread* thread : taken_) {
      Instance& instance = *thread->instance;
      const bool is_new = !marks_.contains(&instance);
      marks_[&instance].push_back(write(*thread));
      const bool is_begun_here = instance.start >= from_ && (instance.previous == kNoInstance ||
                                                             instance.start >= subject_.start);
      const bool is_long_enough =
          instance.end() <= until_ ||
          2 * (until_ - instance.start).real() >= (until_ - subject_.start).real();
      if (is_new && links_.contains(instance.link) && is_begun_here && is_long_enough)
        measured.push_back(&instance);
    }
  }

  Marks write(const Thread& thread) {
    using enum Copy::Item::Waits;
    const Instance& instance = *thread.instance;
    const Source& source = ledger_.sources[instance.source];
    const double share = share_of(instance);
    const Time start = std::max(from_, instance.start);
    const std::int64_t chunks =
        std::max<std::int64_t>(std::llround(share * static_cast<double>(thread.flow.messages)),
                               share < 1 ? kLeastChunks : 1);
    // One that a link outside the copy held back keeps the pace that it had there.
    const bool is_free = links_.contains(instance.link);
    const Time span = (is_free ? instance.alone : instance.shared).scaled(share);
    const bool is_one_message = source.operation == nullptr;
    const std::int64_t count =
        is_one_message && !is_free
            ? std::max(chunks, pieces(thread.flow.size.scaled(share), kPacedChunk))
            : chunks;

    Copy::Item item{kUntil, start, nullptr, thread.flow.size.scaled(share) / count};
    Time& last_end =
        last_ends_[{source.job, thread.flow.source, thread.flow.destination, thread.flow.channel}];
    if (last_end > Time())
      item = {kAfterEnd, std::max(Time(), start - last_end), nullptr, item.size};
    if (last_end == start && is_one_message) item.waits = kInBurst;
    last_end = instance.end();
    if (!is_one_message)
      item.most_unacknowledged = source.operation->exchange->framing.most_unacknowledged;
    const bool is_paced = !is_free || !is_one_message;
    Marks marks{copy.add(source.job, thread.flow, item)};
    marks.middle = marks.last = marks.first;
    for (std::int64_t chunk = 1; chunk < count; ++chunk) {
      item.waits = kInBurst;
      item.time =
          is_paced ? span.scaled(static_cast<double>(chunk) / static_cast<double>(count)) : Time();
      marks.last = copy.add(source.job, thread.flow, item);
      if (2 * chunk < count) marks.middle = marks.last;
    }
    return marks;
  }

  // Until the slowest of its flows has sent half, and all.
  std::pair<Time, Time> times_of(const Instance& instance,
                                 std::span<const Copy::Span> spans) const {
    std::pair<Time, Time> times;
    for (const auto& [first, middle, last] : marks_.at(&instance)) {
      times = {std::max(times.first, spans[middle].end - spans[first].begin),
               std::max(times.second, spans[last].end - spans[first].begin)};
    }
    return times;
  }

  const Instance& subject_;
  std::span<const std::uint32_t> cluster_;
  Time from_;
  Time until_;
  std::unordered_map<LinkId, std::vector<Instance*>> users_;
  std::unordered_map<LinkId, double> loads_;
  std::map<const Instance*, Threads> threads_;
  std::set<LinkId> links_;  // with all their flows in the copy
  std::set<LinkId> seen_;
  std::vector<LinkId> frontier_;
  std::vector<Thread*> taken_;
  std::map<const Instance*, std::vector<Marks>> marks_;
  std::map<std::tuple<std::uint32_t, RankId, RankId, std::uint32_t>, Time> last_ends_;  // by flow
};

}  // namespace

std::unique_ptr<Sample> sample_bottleneck(Ledger& ledger, const Instance& subject,
                                          std::span<const std::uint32_t> cluster, double usual_work,
                                          double most_work) {
  auto sample = std::make_unique<BottleneckSample>(ledger, subject, cluster);
  return sample->choose(usual_work, most_work) ? std::move(sample) : nullptr;
}

}  // namespace fabricsim
