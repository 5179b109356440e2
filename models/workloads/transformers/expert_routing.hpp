// How tokens travel to their experts (dispatch) and come home (combine).
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "models/workloads/schedule/schedule.hpp"
#include "models/workloads/transformers/roofline.hpp"
#include "sim/random.hpp"

namespace fabricsim {

struct Site;

class ExpertRouting {
 public:
  enum class Dispatcher : std::uint8_t { kAuto, kAllToAll, kPerServer, kLowLatency };

  void declare(const Parameters& parameters);

  // Call this before the rest. The experts are spread over groups of `holders` ranks.
  void resolve(const Transformer& model, const Roofline& gpu, int holders, RandomStream& random);

  // The tokens that each holder draws, over the mean. In a layer, holder h has the load at
  // h + shift, counting round.
  const std::vector<double>& loads() const { return loads_; }

  std::uint32_t shift_of(int layer) const { return shifts_[layer]; }

  // `tokens` are each rank's own. A call that `decodes` is small, and someone waits for it.
  ScheduledCall call(const Site& site, double tokens, bool homeward, std::uint32_t shift,
                     bool decodes = false) const;

  // The chance that a token goes to any of the experts of `holders` consecutive holders.
  double chance_of(int holders, double load) const;

 private:
  Dispatcher dispatcher_for(bool decodes) const;

  Dispatcher dispatcher_ = Dispatcher::kAuto;
  std::optional<Bytes> dispatch_size_;
  std::optional<Bytes> combine_size_;
  std::optional<double> skew_;

  Transformer model_;
  Roofline gpu_;
  std::vector<double> loads_;
  std::vector<std::uint32_t> shifts_;
};

}  // namespace fabricsim
