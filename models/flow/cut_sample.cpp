// Operations with their real steps, and messages, all cut short.
#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <tuple>

#include "models/flow/samples.hpp"

namespace fabricsim {
namespace {

// A shorter run than either of these says too little of the whole.
constexpr Time kLeastTime = 2_ms;
constexpr double kLeastShare = 0.1;

// Of one strand. The two ends of a flow see the same steps in the same order, so they keep the same
// ones: data up to a share of its bytes, and empty messages up to a share of their number.
Steps first_part(Steps counted, Steps steps, std::uint32_t strand, double share) {
  const auto way = [strand](const Step& step) {
    return std::tuple(step.peer, step.channel_in(strand), step.sends(), step.data.size == 0_B);
  };
  const auto amount = [](const Step& step) { return std::max(step.data.size, 1_B); };
  std::map<decltype(way({})), Bytes> left;
  while (counted.next()) {
    const Step& step = counted.current();
    if (step.has_peer()) left[way(step)] += amount(step);
  }
  Bytes all;
  for (auto& [key, own] : left) all += own = std::max(own.scaled(share), 1_B);
  std::vector<Step> kept;  // work for the next message is dropped with it
  while (all > 0_B && steps.next()) {
    Step& step = kept.emplace_back(steps.current());
    if (!step.has_peer()) continue;
    Bytes& own = left[way(step)];
    const Bytes taken = std::min(amount(step), own);
    own -= taken;
    all -= taken;
    step.carried = step.carried.scaled(taken / amount(step));
    step.data.size = std::min(step.data.size, taken);
    for (std::size_t next = 0; next < kept.size() && taken > 0_B; ++next) co_yield kept[next];
    kept.clear();
  }
}

class CutExchange final : public Exchange {
 public:
  CutExchange(const Exchange& whole, double share)
      : Exchange(whole), whole_(whole), share_(share) {}

  std::vector<Steps> steps(Member me) const override {
    std::vector<Steps> counted = whole_.steps(me);
    std::vector<Steps> steps = whole_.steps(me);
    if (share_ == 1) return steps;
    std::vector<Steps> cut;
    cut.reserve(steps.size());
    for (std::size_t index = 0; index < steps.size(); ++index) {
      cut.push_back(first_part(std::move(counted[index]), std::move(steps[index]), index, share_));
    }
    return cut;
  }

  void for_each_flow(Member sender, const FlowVisitor& visit) const override {
    whole_.for_each_flow(sender, visit);
  }

 private:
  const Exchange& whole_;
  double share_;
};

class CutSample final : public CutShortSample {
 public:
  CutSample(Ledger& ledger, std::span<Instance* const> instances, Time from, Time window)
      : CutShortSample(ledger) {
    write(0, instances, from, from + window.scaled(kShorter));
    write(1, instances, from, from + window);
    for (Instance* instance : instances) {
      const Cut& cut = cuts_[1][instance];
      const bool is_in_both = cut.share == 1 || 2 * cuts_[0][instance].share > kShorter * cut.share;
      if (instance->start >= from && is_in_both && !cut.is_queued) measured.push_back(instance);
    }
  }

  std::vector<Stretch> read(std::span<const Outcome> packets) override {
    const std::array spans{copies[0].spans(packets[0]), copies[1].spans(packets[1])};
    std::vector<Stretch> stretches;
    for (Instance* instance : measured) {
      const Source& source = ledger_.sources[instance->source];
      const Time latency =
          source.operation != nullptr
              ? Time()
              : source.round_trip(instance->size) +
                    ledger_.lateness(source.job, source.flow.source, instance->start);
      std::array<Time, 2> fair;
      std::array<Time, 2> real;
      for (const int run : {0, 1}) {
        const Cut& cut = cuts_[run][instance];
        fair[run] = instance->shared.scaled(cut.share);
        real[run] = std::max(1_ps, spans[run][cut.item].end - spans[run][cut.item].begin - latency);
      }
      stretches.push_back(stretch_of(*instance, cuts_[1][instance].share, fair, real));
    }
    return stretches;
  }

 private:
  struct Cut {
    double share = 0;
    std::uint32_t item = 0;
    bool is_queued = false;  // behind another message, so that its own time is hidden
  };

  void write(std::size_t run, std::span<Instance* const> instances, Time from, Time until) {
    using enum Copy::Item::Waits;
    std::map<std::uint32_t, Time> last_ends;  // by strand
    for (const Instance* instance : instances) {
      const double share = instance->share_between(from, until);
      if (share == 0) continue;
      const Source& source = ledger_.sources[instance->source];
      Copy::Item item{kUntil, std::max(from, instance->start), nullptr,
                      instance->size.scaled(share)};
      if (const auto last = last_ends.find(source.strand); last != last_ends.end()) {
        item.time = std::max(Time(), item.time - last->second);
        item.waits = item.time == Time() && source.operation == nullptr ? kInBurst : kAfterEnd;
      }
      last_ends[source.strand] = instance->end();
      if (source.operation != nullptr) {
        GroupOperation& cut = operations_.emplace_back(*source.operation);
        cut.exchange = &exchanges_.emplace_back(*cut.exchange, share);
        item.operation = &cut;
      }
      cuts_[run][instance] = {share, copies[run].add(source, source.flow, item),
                              item.waits == kInBurst};
      work += share * work_of(ledger_, *instance);
    }
  }

  std::array<std::map<const Instance*, Cut>, 2> cuts_;
  std::deque<CutExchange> exchanges_;
  std::deque<GroupOperation> operations_;
};

}  // namespace

std::unique_ptr<Sample> sample_beginning(Ledger& ledger, Instance& subject,
                                         std::span<const std::uint32_t> cluster, double most_work) {
  std::vector<Instance*> instances;
  if (cluster.empty()) instances.push_back(&subject);
  for (const std::uint32_t index : cluster) {
    Instance& instance = ledger.instances[index];
    if (instance.start >= subject.end()) break;
    if (instance.end() > subject.start) instances.push_back(&instance);
  }
  const auto work_in = [&](Time window) {
    double work = 0;
    for (const Instance* instance : instances) {
      work += instance->share_between(subject.start, subject.start + window) *
              work_of(ledger, *instance);
    }
    return work * (1 + CutShortSample::kShorter);
  };
  const Time least = std::min(kLeastTime, subject.shared.scaled(kLeastShare));
  Time window = std::min(subject.shared, kLongestSample);
  while (window >= least && work_in(window) > most_work) window = window.scaled(0.9);
  if (window < least) return nullptr;
  auto sample = std::make_unique<CutSample>(ledger, instances, subject.start, window);
  return std::ranges::count(sample->measured, &subject) > 0 ? std::move(sample) : nullptr;
}

}  // namespace fabricsim
