// In step k a member sends to the one k places on, and waits for the one k places back.
#include <algorithm>

#include "models/workloads/algorithm.hpp"
#include "sim/model.hpp"

namespace fabricsim {

class Pairwise final : public Algorithm {
 public:
  bool supports(Operation operation) const override { return operation == Operation::kAllToAll; }

  Chunking chunking() const override { return Chunking::kPeerToPeer; }

  Steps steps(Member me, std::uint32_t /*channel*/) const override {
    const std::uint32_t n = ranks();
    for (std::uint32_t shift = 1; shift < n; ++shift) {
      const Member to = (me + shift) % n;
      co_yield synchronise();
      co_yield Step::send(to, share(to));
      co_yield Step::receive((me + n - shift) % n, share(me));
    }
  }

  // With uneven shares, the hottest receiver may take longer than the steps do.
  Seconds alpha_beta(const Costs& costs) const override {
    const std::uint32_t n = ranks();
    const std::uint32_t chains = n > kMostChains ? 1 : n;
    Seconds steps = 0;
    for (Member first = 0; first < chains; ++first)
      steps = std::max(steps, chain_from(first, costs));
    return std::max(steps, all_pairs_time(costs, largest_share().real()));
  }

 private:
  // In a larger group one chain meets every kind of path, and stands for all.
  static constexpr std::uint32_t kMostChains = 32;

  // Each message of the chain waits for the one before.
  Seconds chain_from(Member sender, const Costs& costs) const {
    Seconds time = 0;
    for (std::uint32_t shift = 1; shift < ranks(); ++shift) {
      const Member to = (sender + shift) % ranks();
      time += lockstep_time(costs, {group().crowded(group().link(sender, to)), 1},
                            call().size.real() / ranks());
      sender = to;
    }
    return time;
  }
};

template std::unique_ptr<Algorithm> create<Algorithm, Pairwise>();

}  // namespace fabricsim
