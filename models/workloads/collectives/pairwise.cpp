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
    const LinkModel link = group().server_count() > 1 ? scale_out_link() : group().scale_up_link();
    return std::max(lockstep_time(costs, {link, ranks() - 1.0}, call().size.real() / ranks()),
                    all_pairs_time(costs, largest_share().real()));
  }
};

template std::unique_ptr<Algorithm> create<Algorithm, Pairwise>();

}  // namespace fabricsim
