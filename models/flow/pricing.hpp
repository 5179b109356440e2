// Spends a fixed budget of packets on the instances of a first pass, the costliest kinds first, and
// gives every instance a time from them.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "models/backend.hpp"
#include "models/flow/samples.hpp"

namespace fabricsim {

class Pricer {
 public:
  // Chooses the samples. That depends on the first pass alone, so threads cannot change it.
  explicit Pricer(Ledger& ledger);

  // Sets each instance's `priced`. If a packet run does not complete, returns its outcome.
  std::optional<Outcome> price(const Backend& packets, const RunOptions& options);

  // After `price`.
  Pricing report() const;

  // The traffic around one of the report's episodes.
  std::unique_ptr<Sample> sample_of(std::size_t episode);

 private:
  // What instances must share to take each other's prices. Nearer numbers mean nearer prices.
  struct Key {
    std::uint32_t job;
    std::string_view name;  // empty for a message
    std::array<int, 5> measures;

    auto operator<=>(const Key&) const = default;

    double distance(const Key& other) const;
  };

  struct Kind {
    Key key;
    std::vector<std::uint32_t> instances;
    Seconds shared = 0;
    int samples = 0;  // that measure some of them, or were tried
    std::size_t measured = 0;
    std::vector<double> ratios;
  };

  void sort_instances();
  Key key_of(const Instance& instance) const;
  void sample_solos(double most_work);
  void sample_contention();
  void keep(std::unique_ptr<Sample> sample);
  bool add_whole(WholeSample& sample, std::span<const std::uint32_t> cluster, double most_work);
  void note_measured(std::span<Instance* const> instances);
  Instance* typical_of(const Kind& kind, bool unmeasured) const;
  void spread_prices();
  void even_out(std::span<const std::uint32_t> cluster);
  std::vector<const Kind*> by_cost() const;
  Episode episode_of(const Kind& kind) const;

  Ledger& ledger_;
  double budget_;
  double left_;
  double set_up_;  // the work of building the fabric for one run
  std::vector<Kind> kinds_;
  std::vector<std::uint32_t> kind_of_;                            // by instance
  std::vector<bool> is_measured_;                                 // by instance
  std::map<std::uint32_t, std::vector<std::uint32_t>> clusters_;  // each in order of start
  std::vector<std::unique_ptr<Sample>> samples_;
  int runs_ = 0;
  std::int64_t packet_hops_ = 0;
};

}  // namespace fabricsim
