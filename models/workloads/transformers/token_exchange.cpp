#include "models/workloads/transformers/token_exchange.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace fabricsim {
namespace {

constexpr double kLeastPiece = 256 * 1024;
constexpr double kMostPieces = 16;

}  // namespace

TokenExchange::TokenExchange(const Group& group, const Demand& demand, const Costs& given) {
  name = demand.homeward ? "combine" : "dispatch";
  synchronises = true;
  if (demand.relays)
    pieces_ = static_cast<int>(std::clamp(demand.bytes(1, 1) / kLeastPiece, 1.0, kMostPieces));
  add_legs(group, demand);

  // Copies at both ends overlap the transfer, all but one piece's.
  const double copied = 2 * demand.bytes(1, 1) * group.size() / pieces_;
  launch = group.platform().stack.launch_latency + to_time(copied * demand.copy_time_per_byte);
  host_costs.launch = true;
  form = form_with(group, {});
  estimate = {};
  formula = form_with(group, given);
}

void TokenExchange::add_legs(const Group& group, const Demand& demand) {
  for (Hop& hop : hops_) hop.out = hop.in = std::vector<std::vector<Leg>>(group.size());
  const auto add = [&](std::size_t index, Member from, Member to, double bytes) {
    if (from == to) return;
    if (demand.homeward) std::swap(from, to);
    Hop& hop = hops_[demand.homeward && demand.relays ? 1 - index : index];
    const Bytes piece = std::max(Bytes::nearest(bytes / pieces_), 1_B);
    hop.out[from].push_back({to, piece});
    hop.in[to].push_back({from, piece});
  };
  std::vector<double> to_member;
  to_member.reserve(group.size());
  for (const double load : demand.loads) to_member.push_back(demand.bytes(1, load));

  std::vector<int> served(group.size(), 1);  // the members whose tokens each one hands out
  for (const std::vector<Member>& server : group.servers()) {
    if (!demand.relays) break;
    double load = 0;
    for (const Member member : server) load += demand.loads[member] / std::ssize(server);
    const double bytes = demand.bytes(static_cast<int>(server.size()), load);
    for (Member from = 0; from < group.size(); ++from) {
      if (group.server_of(from) == group.server_of(server.front())) continue;
      const Member relay = server[group.index_in_server(from) % server.size()];
      add(0, from, relay, bytes);
      ++served[relay];
    }
    for (const Member from : server) {
      for (const Member to : server) add(1, from, to, served[from] * to_member[to]);
    }
  }
  for (Member from = 0; from < group.size() && !demand.relays; ++from) {
    for (Member to = 0; to < group.size(); ++to) add(0, from, to, to_member[to]);
  }

  // Each starts with its own neighbour, so that the first packets do not meet at one receiver.
  for (Hop& hop : hops_) {
    for (Member me = 0; me < group.size(); ++me)
      std::ranges::sort(hop.out[me], {}, [me](const Leg& leg) { return leg.peer - me; });
  }
}

// Each hop takes as long as its busiest port.
Exchange::Form TokenExchange::form_with(const Group& group, const Costs& costs) {
  std::array<Seconds, 2> busiest{};
  Seconds first_piece = 0;
  for (std::size_t index = 0; index < hops_.size(); ++index) {
    std::vector<std::array<Seconds, 4>> busy(group.size());  // NIC and scale-up, out and in
    Seconds alpha = 0;
    for (Member from = 0; from < group.size(); ++from) {
      for (const auto& [to, piece] : hops_[index].out[from]) {
        const LinkModel real = group.link(from, to);
        if (std::isinf(real.latency))
          require_path(group.platform(), group.host(from), group.host(to));
        const LinkModel link = costs.on(real);
        const std::size_t port = link.within_server ? 2 : 0;
        busy[from][port] += link.serialisation(piece.real());
        busy[to][port + 1] += link.at_receiver().serialisation(piece.real());
        if (!link.within_server) busy[to][port] += link.ack_time();
        alpha = std::max(alpha, link.alpha(piece.real()));
        if (from == 0) note_link(estimate, link);
      }
    }
    for (const auto& ports : busy)
      busiest[index] = std::max(busiest[index], std::ranges::max(ports));
    first_piece += alpha + busiest[index];
  }
  const Time whole = launch + to_time(first_piece + (pieces_ - 1) * std::ranges::max(busiest));
  return {whole, whole};
}

Steps TokenExchange::pass_on(Member me) const {
  const auto& [first, second] = hops_;
  for (int piece = 0; piece < pieces_; ++piece) {
    for (const Leg& leg : first.out[me]) co_yield Step::send(leg.peer, {0_B, leg.piece});
  }
  for (int piece = 0; piece < pieces_; ++piece) {
    for (const Leg& leg : first.in[me]) co_yield Step::receive(leg.peer, {0_B, leg.piece});
    for (const Leg& leg : second.out[me]) co_yield Step::send(leg.peer, {0_B, leg.piece});
  }
  for (int piece = 0; piece < pieces_; ++piece) {
    for (const Leg& leg : second.in[me]) co_yield Step::receive(leg.peer, {0_B, leg.piece});
  }
}

std::vector<Steps> TokenExchange::steps(Member me) const {
  std::vector<Steps> channels;
  channels.push_back(pass_on(me));
  return channels;
}

void TokenExchange::for_each_flow(Member sender, const FlowVisitor& visit) const {
  for (const Hop& hop : hops_) {
    for (const Leg& leg : hop.out[sender])
      visit(FlowDemand{sender, leg.peer, 0, leg.piece}.times(pieces_));
  }
}

}  // namespace fabricsim
