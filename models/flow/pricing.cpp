#include "models/flow/pricing.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/core.h>

#include "sim/engine/team.hpp"
#include "sim/parallel.hpp"
#include "sim/text/quantity_text.hpp"
#include "sim/text/text.hpp"

namespace fabricsim {
namespace {

// The default budget, in packet-hops: about a second's work for a small run, and four for a large.
constexpr double kBudgetForRank = 4000;
constexpr double kLeastBudget = 16e6;
constexpr double kMostBudget = 64e6;
constexpr double kSetUpForPort = 10;
constexpr int kUsualSamples =
    8;  // that the budget is cut into, where clusters are too large for it

int half_octaves(double value) {
  return static_cast<int>(std::lround(2 * std::log2(std::max(value, 1.0))));
}

}  // namespace

double Pricer::Key::distance(const Key& other) const {
  constexpr double kOtherTraffic = 8;
  double sum = (job != other.job ? 1 : 0) + (name != other.name ? kOtherTraffic : 0);
  for (std::size_t index = 0; index < measures.size(); ++index)
    sum += std::abs(measures[index] - other.measures[index]);
  return sum;
}

Pricer::Pricer(Ledger& ledger) : ledger_(ledger) {
  double ranks = 0;
  for (const PlacedJob* job : ledger.jobs) ranks += static_cast<double>(job->hosts().size());
  budget_ = ledger.setting.budget ? static_cast<double>(*ledger.setting.budget)
                                  : std::clamp(kBudgetForRank * ranks, kLeastBudget, kMostBudget);
  set_up_ = kSetUpForPort * (static_cast<double>(ledger.links.size()) + ranks);
  sort_instances();
  const double for_solos = kinds_.empty() ? budget_ : budget_ / 4;
  sample_contention(budget_ - sample_solos(for_solos));
}

void Pricer::sort_instances() {
  std::map<Key, std::uint32_t> numbers;
  kind_of_.resize(ledger_.instances.size());
  is_measured_.resize(ledger_.instances.size());
  for (std::uint32_t index = 0; index < ledger_.instances.size(); ++index) {
    const Instance& instance = ledger_.instances[index];
    if (instance.start == kNever) continue;
    const auto [number, is_new] = numbers.try_emplace(key_of(instance), kinds_.size());
    if (is_new) kinds_.push_back({number->first});
    Kind& kind = kinds_[kind_of_[index] = number->second];
    kind.instances.push_back(index);
    kind.shared += in_seconds(instance.shared);
    clusters_[instance.cluster].push_back(index);
  }
  for (auto& [name, cluster] : clusters_) {
    std::ranges::stable_sort(cluster, {},
                             [&](std::uint32_t index) { return ledger_.instances[index].start; });
  }
}

Pricer::Key Pricer::key_of(const Instance& instance) const {
  const Source& source = ledger_.sources[instance.source];
  const Fabric& fabric = *ledger_.setting.platform.fabric;
  const std::optional<PortId> port = ledger_.links.port_of(instance.link);
  const bool at_edge = port && (fabric.is_host(fabric.ports[*port].node) ||
                                fabric.is_host(fabric.ports[*port].peer));
  const int place = !port ? 0 : fabric.is_host(fabric.ports[*port].node) ? 4 : at_edge ? 10 : 12;
  return {
      source.job,
      source.operation != nullptr ? source.operation->exchange->name : "",
      {2 * half_octaves(instance.shared / instance.alone), half_octaves(instance.connections) / 2,
       half_octaves(in_microseconds(instance.alone)) / 2, place,
       instance.previous != kNoInstance ? 2 : 0}};
}

// Without contention the closed form is near, so an operation too large to run whole keeps it.
double Pricer::sample_solos(double budget) {
  std::vector<Solo*> solos;
  for (Solo& solo : ledger_.solos) solos.push_back(&solo);
  const auto cost = [&](const Solo* solo) {
    return work_of(ledger_, solo->first) * (solo->first.overlaps_previous ? 2 : 1) + set_up_;
  };
  std::ranges::stable_sort(solos, std::greater(), [&](const Solo* solo) {
    return solo->first.alone.real() * static_cast<double>(solo->calls) / cost(solo);
  });
  double spent = 0;
  for (Solo* solo : solos) {
    if (spent + cost(solo) > budget) continue;
    spent += cost(solo);
    auto sample = std::make_unique<WholeSample>(ledger_);
    sample->add(solo->first, true);
    samples_.push_back(std::move(sample));
  }
  return spent;
}

// Clusters that fit are run whole, all in one run. Each turn goes to the kind with the most time
// for the samples that it has had.
void Pricer::sample_contention(double budget) {
  auto whole = std::make_unique<WholeSample>(ledger_);
  double all = set_up_;
  for (const auto& [name, cluster] : clusters_) {
    for (const std::uint32_t index : cluster) all += work_of(ledger_, ledger_.instances[index]);
  }
  std::set<std::uint32_t> tried;
  const double usual = std::max(budget / kUsualSamples, set_up_);
  const auto claim = [](const Kind& kind) {
    return kind.measured == kind.instances.size() || kind.samples > kUsualSamples * kUsualSamples
               ? 0
               : kind.shared / std::pow(1 + kind.samples, 2);
  };
  for (double left = budget - set_up_; left > 0 && !kinds_.empty();) {
    Kind& kind = *std::ranges::max_element(kinds_, {}, claim);
    if (claim(kind) == 0) break;
    const Instance& subject = *typical_of(kind, true);
    const std::vector<std::uint32_t>& cluster = clusters_[subject.cluster];
    const double before = whole->work;
    if (tried.insert(subject.cluster).second &&
        add_whole(*whole, cluster, all <= budget ? budget : left / 2)) {
      left -= whole->work - before;
      continue;
    }
    auto sample = left > 2 * set_up_ ? sample_bottleneck(ledger_, subject, cluster,
                                                         std::min(usual, left - set_up_),
                                                         std::min(4 * usual, left - set_up_))
                                     : nullptr;
    if (!sample) {
      kind.samples = 2 * kind.samples + 1;
      left -= usual / kUsualSamples;  // for the search
      continue;
    }
    left -= sample->work + set_up_;
    note_measured(sample->measured);
    samples_.push_back(std::move(sample));
  }
  if (!whole->measured.empty()) samples_.push_back(std::move(whole));
}

// The cluster from its beginning, as far as fits. What ends later than that lacks some contenders.
bool Pricer::add_whole(WholeSample& sample, std::span<const std::uint32_t> cluster,
                       double most_work) {
  std::size_t count = 0;
  for (double work = 0; count < cluster.size(); ++count) {
    if ((work += work_of(ledger_, ledger_.instances[cluster[count]])) > most_work) break;
  }
  const Time until = count < cluster.size() ? ledger_.instances[cluster[count]].start : kNever;
  const auto is_whole = [&](std::uint32_t index) {
    return ledger_.instances[index].end() <= until;
  };
  if (2 * std::ranges::count_if(cluster.first(count), is_whole) <=
      static_cast<std::ptrdiff_t>(count))
    return false;
  const std::size_t before = sample.measured.size();
  for (const std::uint32_t index : cluster.first(count))
    sample.add(ledger_.instances[index], is_whole(index));
  note_measured(std::span(sample.measured).subspan(before));
  return true;
}

void Pricer::note_measured(std::span<Instance* const> instances) {
  std::set<std::uint32_t> kinds;
  for (const Instance* instance : instances) {
    const std::size_t index = instance - ledger_.instances.data();
    if (kinds.insert(kind_of_[index]).second) ++kinds_[kind_of_[index]].samples;
    if (!is_measured_[index]) ++kinds_[kind_of_[index]].measured;
    is_measured_[index] = true;
  }
}

// From the middle on, and further on with each sample.
const Instance* Pricer::typical_of(const Kind& kind, bool unmeasured) const {
  const std::size_t count = kind.instances.size();
  const std::size_t first = count / 2 + (unmeasured ? scramble(kind.samples) % count : 0);
  for (std::size_t step = 0; step < count; ++step) {
    const std::uint32_t index = kind.instances[(first + step) % count];
    if (!unmeasured || !is_measured_[index]) return &ledger_.instances[index];
  }
  return nullptr;
}

std::optional<Outcome> Pricer::price(const Backend& packets, const RunOptions& options) {
  std::ranges::stable_sort(samples_, std::greater(), &Sample::work);
  std::vector<Outcome> outcomes(samples_.size());
  RunOptions each = options;
  if (samples_.size() > 1) each.threads = 1;
  run_in_parallel(samples_.size(), options.threads.value_or(usable_cores()),
                  [&](std::size_t index) {
                    Outcome outcome = packets.run(samples_[index]->copy.jobs(), each);
                    PortRecord all;
                    for (const PortRecord& port : outcome.ports)
                      all.data_packets += port.data_packets;
                    outcomes[index] = {.status = outcome.status,
                                       .problems = std::move(outcome.problems),
                                       .operations = std::move(outcome.operations),
                                       .ports = {all}};
                  });

  std::vector<bool> has_price(ledger_.instances.size());
  for (std::size_t index = 0; index < samples_.size(); ++index) {
    if (outcomes[index].status != Status::kCompleted) return std::move(outcomes[index]);
    packet_hops_ += outcomes[index].ports[0].data_packets;
    for (const auto [instance, ratio] : samples_[index]->read(outcomes[index])) {
      const bool is_solo = instance->cluster == kNoInstance;
      const std::size_t number = is_solo ? 0 : instance - ledger_.instances.data();
      if (!is_solo && has_price[number]) continue;  // from a larger sample
      instance->priced = instance->shared.scaled(ratio);
      if (is_solo) continue;
      has_price[number] = true;
      kinds_[kind_of_[number]].ratios.push_back(ratio);
    }
  }
  spread_prices();
  return std::nullopt;
}

// A step waits for the slowest of many, so the others take the samples' spread and not their mean.
void Pricer::spread_prices() {
  for (const Kind& kind : kinds_) {
    const Kind& nearest = *std::ranges::min_element(kinds_, {}, [&](const Kind& other) {
      return other.ratios.empty() ? INFINITY : kind.key.distance(other.key);
    });
    for (const std::uint32_t index : kind.instances) {
      if (is_measured_[index] || nearest.ratios.empty()) continue;
      Instance& instance = ledger_.instances[index];
      const double ratio = nearest.ratios[pick_below(scramble(index + 1), nearest.ratios.size())];
      instance.priced =
          std::max(instance.shared.scaled(ratio), std::min(instance.alone, instance.shared));
    }
  }
}

Episode Pricer::episode_of(const Kind& kind) const {
  const Instance& typical = *typical_of(kind, false);
  const Source& source = ledger_.sources[typical.source];
  Episode episode{.job = source.job,
                  .what = source.operation == nullptr
                              ? "message of " + readable(typical.size)
                              : fmt::format("{} on {}", kind.key.name,
                                            counted(std::ssize(source.operation->ranks), "rank")),
                  .port = ledger_.links.port_of(typical.link),
                  .connections = std::llround(typical.connections),
                  .start = typical.start,
                  .occurrences = std::ssize(kind.instances),
                  .sampled = !kind.ratios.empty()};
  // Sums over many ranks' operations could pass the end of the clock.
  const auto add = [](Time& sum, Time more) { sum += std::min(more, kNever / 2 - sum); };
  for (const std::uint32_t index : kind.instances) {
    const Instance& instance = ledger_.instances[index];
    add(episode.alone, instance.alone);
    add(episode.shared, instance.shared);
    add(episode.priced, instance.priced);
  }
  return episode;
}

std::vector<const Pricer::Kind*> Pricer::by_cost() const {
  std::vector<std::pair<Time, const Kind*>> costs;
  for (const Kind& kind : kinds_) {
    const Episode episode = episode_of(kind);
    costs.emplace_back(episode.alone - episode.priced, &kind);
  }
  std::ranges::sort(costs);
  std::vector<const Kind*> kinds;
  for (const auto& [saving, kind] : costs) {
    if (saving < Time()) kinds.push_back(kind);
  }
  return kinds;
}

Pricing Pricer::report() const {
  Pricing pricing{.runs = static_cast<int>(samples_.size()), .packet_hops = packet_hops_};
  for (const Kind* kind : by_cost()) pricing.episodes.push_back(episode_of(*kind));
  Seconds all = 0;
  Seconds sampled = 0;
  for (const Kind& kind : kinds_) {
    all += kind.shared;
    if (!kind.ratios.empty()) sampled += kind.shared;
  }
  if (all > 0) pricing.sampled_share = sampled / all;
  return pricing;
}

std::unique_ptr<Sample> Pricer::sample_of(std::size_t episode) {
  const Instance& subject = *typical_of(*by_cost()[episode], false);
  const std::vector<std::uint32_t>& cluster = clusters_[subject.cluster];
  const double budget = std::max(budget_, kLeastBudget);
  auto whole = std::make_unique<WholeSample>(ledger_);
  for (const std::uint32_t index : cluster) {
    if (whole->work <= budget) whole->add(ledger_.instances[index], true);
  }
  if (whole->work <= budget) return whole;
  return sample_bottleneck(ledger_, subject, cluster, budget / 2, INFINITY);
}

}  // namespace fabricsim
