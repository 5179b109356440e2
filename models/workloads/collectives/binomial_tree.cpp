// Reduce and broadcast of the whole buffer over a binomial tree; an all-reduce does both. Counted
// from the root, a member's parent is its number without the lowest set bit.
#include <bit>
#include <vector>

#include "models/workloads/algorithm.hpp"
#include "sim/model.hpp"
#include "topologies/bandwidth.hpp"

namespace fabricsim {

class BinomialTree final : public Algorithm {
 public:
  bool supports(Operation operation) const override {
    return operation == Operation::kAllReduce || operation == Operation::kBroadcast ||
           operation == Operation::kReduce;
  }

  Steps steps(Member me, std::uint32_t /*channel*/) const override {
    const std::uint32_t n = ranks();
    const std::uint32_t node = (me + n - call().root) % n;
    const std::uint32_t span = node == 0 ? std::bit_ceil(n) : node & -node;
    const Member parent = member_at(node & (node - 1));

    if (reduces()) {
      for (std::uint32_t distance = 1; distance < span && node + distance < n; distance *= 2) {
        const Member child = member_at(node + distance);
        if (needs_invitation(node + distance)) co_yield Step::send(child, Slice());
        co_yield Step::reduce(child, buffer());
      }
      if (node != 0) {
        co_yield synchronise();
        if (needs_invitation(node)) co_yield Step::receive(parent, Slice());
        co_yield Step::send(parent, buffer());
      }
    }
    if (broadcasts()) {
      if (node != 0) co_yield Step::receive(parent, buffer());
      for (std::uint32_t distance = span / 2; distance > 0; distance /= 2) {
        if (node + distance >= n) continue;
        const Member child = member_at(node + distance);
        co_yield synchronise();
        co_yield Step::send(child, buffer());
        if (distance > 1) co_yield Step::compute(time_to_leave(me, child));
      }
    }
  }

  Seconds alpha_beta(const Costs& costs) const override {
    std::vector<LinkModel> rounds;
    for (std::uint32_t distance = 1; distance < ranks(); distance *= 2) {
      rounds.push_back(group().link(member_at(0), member_at(distance)));
    }
    const double size = call().size.real();
    return (reduces() ? binomial_reduce_time(costs, rounds, ranks(), size, is_large()) : 0) +
           (broadcasts() ? binomial_broadcast_time(costs, rounds, ranks(), size) : 0);
  }

  // The root sets the pace, by its port or by what it must wait for in each call.
  Seconds period(const Costs& costs) const override {
    if (reduces() && broadcasts()) return alpha_beta(costs);
    const double size = call().size.real();
    Seconds port = 0;
    Seconds waits = reduces() ? costs.synchronisation : 0;
    for (std::uint32_t distance = 1; distance < ranks(); distance *= 2) {
      const LinkModel link = costs.on(group().link(member_at(0), member_at(distance)));
      port += link.serialisation(size);
      if (reduces()) {
        if (needs_invitation(distance)) waits = link.time(0) + link.time(size);
        continue;
      }
      const Seconds leaving = in_seconds(time_to_leave(member_at(0), member_at(distance)));
      waits += costs.synchronisation;
      if (distance > 1) waits += std::min(leaving, link.serialisation(size));
    }
    if (reduces() && ranks() > 1) {
      // While the deepest branch is on its way, the root's port takes the others' next calls.
      const Seconds deepest =
          costs.on(group().link(member_at(0), member_at(ranks() / 2))).serialisation(size);
      port = std::max(deepest, std::min(port, 2 * port - alpha_beta(costs)));
    }
    return std::max(waits, port - costs.launch);
  }

 private:
  // As in MPI, a message up to this size is sent without asking.
  static constexpr Bytes kEagerLimit = 64_KiB;

  bool reduces() const { return call().operation != Operation::kBroadcast; }

  bool broadcasts() const { return call().operation != Operation::kReduce; }

  bool is_large() const { return call().size > kEagerLimit; }

  Member member_at(std::uint32_t node) const { return (node + call().root) % ranks(); }

  // A child whose subtree is not full is ready early, and would send on top of its sibling.
  bool needs_invitation(std::uint32_t node) const {
    return is_large() && node + (node & -node) > ranks();
  }

  // A send blocks until its port is free, or else the children would share the port and the
  // largest subtree would start late.
  Time time_to_leave(Member me, Member child) const {
    const Platform& platform = group().platform();
    const Bytes sent = framing().sent(call().size);
    if (group().server_of(me) == group().server_of(child)) {
      return transmission_time(sent, platform.fabric->scale_up_port_rate());
    }
    const Rate line_rate = injection_rate(*platform.fabric, group().host(me));
    const Time on_wire = transmission_time(platform.wire.on_wire(sent), line_rate);
    const std::optional<Rate> feed = platform.stack.bandwidth;
    const std::size_t ports = platform.fabric->nic_ports(group().host(me)).size();
    return feed ? std::max(on_wire, transmission_time(sent, *feed * ports)) : on_wire;
  }
};

template std::unique_ptr<Algorithm> create<Algorithm, BinomialTree>();

}  // namespace fabricsim
