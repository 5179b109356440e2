#include "models/workloads/group.hpp"

#include <algorithm>
#include <bit>
#include <unordered_map>

#include "sim/random.hpp"

namespace fabricsim {
namespace {

// So that a formula answers at once for any size of cluster.
constexpr std::uint32_t kMostLinksSurveyed = 1024;

}  // namespace

Group::Group(Platform platform, std::span<const HostId> hosts_of_job, std::vector<RankId> ranks)
    : platform_(std::move(platform)), ranks_(std::move(ranks)) {
  for (const RankId rank : ranks_) hosts_.push_back(hosts_of_job[rank]);
  sort_into_servers();
  std::uint32_t smallest_server = size();
  for (const std::vector<Member>& server : servers_) {
    const auto members = static_cast<std::uint32_t>(server.size());
    smallest_server = std::min(smallest_server, members);
    largest_server_ = std::max(largest_server_, members);
  }
  const std::uint32_t rails = server_count() > 1 ? smallest_server : 1;
  for (std::uint32_t rail = 0; rail < rails; ++rail) rings_.push_back(make_ring(rail, rails));
  survey_links();
}

void Group::sort_into_servers() {
  const Fabric& fabric = *platform_.fabric;
  std::unordered_map<std::uint32_t, std::uint32_t> place_of_server;
  for (Member member = 0; member < size(); ++member) {
    const std::uint32_t server = fabric.scale_up ? fabric.domain_of(host(member)) : host(member);
    const auto [place, is_new] = place_of_server.try_emplace(server, server_count());
    if (is_new) servers_.emplace_back();
    servers_[place->second].push_back(member);
    server_of_.push_back(place->second);
  }
  index_in_server_.resize(size());
  for (std::vector<Member>& server : servers_) {
    std::ranges::sort(server, {}, [&](Member member) { return host(member); });
    for (std::uint32_t i = 0; i < server.size(); ++i) index_in_server_[server[i]] = i;
  }
}

// A ring leaves each server on the rail by which it enters the next, so it stays off the spines.
// It enters and leaves by different GPUs, so the entries alternate between two rails, and an odd
// number of servers needs a third.
RingOrder Group::make_ring(std::uint32_t rail, std::uint32_t rails) const {
  const auto entry_rail = [&](std::uint32_t server) {
    const bool odd_one_out = server + 1 == server_count() && server % 2 == 0 && server > 0;
    return (rail + (odd_one_out ? 2 : server % 2)) % rails;
  };
  RingOrder ring{.position = std::vector<std::uint32_t>(size())};
  for (std::uint32_t index = 0; index < server_count(); ++index) {
    const std::vector<Member>& server = servers_[index];
    const std::size_t entry = entry_rail(index);
    std::size_t exit = entry_rail((index + 1) % server_count());
    if (exit == entry) exit = (entry + server.size() - 1) % server.size();
    for (std::size_t i = 0; i < server.size(); ++i) {
      const std::size_t next = (entry + i) % server.size();
      if (next != exit) ring.members.push_back(server[next]);
    }
    ring.members.push_back(server[exit]);
  }
  for (std::uint32_t i = 0; i < size(); ++i) ring.position[ring.members[i]] = i;
  return ring;
}

LinkModel Group::mean_link(
    std::uint32_t count, const std::function<std::pair<Member, Member>(std::uint32_t)>& hop) const {
  count = std::min(count, kMostLinksSurveyed);
  LinkModel slowest;
  Seconds latency = 0;
  Seconds forwarding = 0;
  for (std::uint32_t i = 0; i < count; ++i) {
    const auto [from, to] = hop(i);
    const LinkModel next = link(from, to);
    latency += next.latency / count;
    forwarding += next.forwarding / count;
    if (i == 0 || next.per_wire_byte / next.ports > slowest.per_wire_byte / slowest.ports) {
      slowest = next;
    }
  }
  slowest.latency = latency;
  slowest.forwarding = forwarding;
  return slowest;
}

std::uint64_t Group::shape() const {
  std::uint64_t bits = 0;
  for (Member member = 0; member < size(); ++member) {
    bits = hash_with(hash_with(bits, server_of_[member]), index_in_server_[member]);
  }
  for (const LinkModel* link : {&scale_up_link_, &ring_link_, &farthest_link_}) {
    for (const double figure : {link->latency, link->forwarding, link->relaying,
                                link->per_wire_byte, link->per_payload_byte, link->ports}) {
      bits = hash_with(bits, std::bit_cast<std::uint64_t>(figure));
    }
  }
  return bits;
}

void Group::survey_links() {
  for (const std::vector<Member>& server : servers_) {
    if (server.size() == 1) continue;
    scale_up_link_ = link(server[0], server[1]);
    break;
  }
  if (server_count() == 1) return;

  const RingOrder& first = ring(0);
  std::uint32_t position = 0;
  ring_link_ = mean_link(server_count(), [&](std::uint32_t server) {
    position += servers_[server].size();
    return std::pair(first.members[position - 1], first.members[position % size()]);
  });

  const std::uint32_t samples = std::min(size() - 1, kMostLinksSurveyed);
  for (std::uint64_t i = 1; i <= samples; ++i) {
    const LinkModel next = link(0, static_cast<Member>(i * (size() - 1) / samples));
    if (next.within_server) continue;
    if (next.latency >= farthest_link_.latency) farthest_link_ = next;
  }
}

}  // namespace fabricsim
