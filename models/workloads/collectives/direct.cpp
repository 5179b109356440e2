// Every member posts all its sends at once, as a group of ncclSend calls does.
#include <algorithm>

#include "models/workloads/algorithm.hpp"
#include "sim/model.hpp"

namespace fabricsim {

class Direct final : public Algorithm {
 public:
  bool supports(Operation operation) const override {
    return operation == Operation::kAllToAll || operation == Operation::kSendReceive;
  }

  bool run_by_nccl() const override { return true; }

  Chunking chunking() const override { return Chunking::kPeerToPeer; }

  // Each starts with its own neighbour, so that the first packets do not meet at one receiver.
  Steps steps(Member me, std::uint32_t /*channel*/) const override {
    const std::uint32_t n = ranks();
    const std::uint32_t peers = peer_count();
    if (peers > 0) co_yield synchronise();
    for (std::uint32_t shift = 1; shift <= peers; ++shift) {
      const Member to = (me + shift) % n;
      co_yield Step::send(to, data(me, to));
    }
    for (std::uint32_t shift = 1; shift <= peers; ++shift) {
      const Member from = (me + n - shift) % n;
      co_yield Step::receive(from, data(from, me));
    }
  }

  Seconds alpha_beta(const Costs& costs) const override {
    if (to_all()) return all_pairs_time(costs, largest_share().real());
    const Leg scale_up{group().scale_up_link(), group().largest_server() > 1 ? 1.0 : 0.0};
    const Leg scale_out{scale_out_link(), group().server_count() > 1 ? 1.0 : 0.0};
    return exchange_time(costs, scale_up, scale_out, call().size.real());
  }

  // Each member waits only for the one before, so delays average out round the circle.
  Seconds period(const Costs& costs) const override {
    if (to_all() || group().server_count() == 1) return alpha_beta(costs);
    const LinkModel far = costs.on(group().ring_link());
    const double size = call().size.real();
    const double share = 1.0 * group().server_count() / ranks();
    const Seconds near = share < 1 ? costs.on(group().scale_up_link()).time(size) : 0;
    return std::max(costs.synchronisation + share * far.time(size) + (1 - share) * near,
                    far.serialisation(size) - costs.launch);
  }

  // In a send_recv only neighbours talk.
  LinkModel scale_out_link() const override {
    if (to_all()) return group().farthest_link();
    LinkModel longest;
    for (Member me = 0; me < ranks(); ++me) {
      const LinkModel link = group().link(me, (me + 1) % ranks());
      if (!link.within_server && link.latency >= longest.latency) longest = link;
    }
    return longest;
  }

 private:
  bool to_all() const { return call().operation == Operation::kAllToAll; }

  std::uint32_t peer_count() const { return to_all() ? ranks() - 1 : std::min(ranks() - 1, 1U); }

  Slice data(Member from, Member to) const {
    return to_all() ? share(call().homeward ? from : to) : buffer();
  }
};

template std::unique_ptr<Algorithm> create<Algorithm, Direct>();

}  // namespace fabricsim
