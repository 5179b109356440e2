#include "models/workloads/placement.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>

namespace fabricsim {
namespace {

// Deals blocks to the pods or groups in turn, within one to its leaves, and then to their servers.
void deal_out(const Fabric& fabric, std::vector<HostId>& blocks) {
  std::vector<std::tuple<std::uint32_t, std::uint32_t, std::uint32_t>> turns;  // of each server
  std::map<NodeId, std::uint32_t> servers_of_leaf;
  std::map<NodeId, std::uint32_t> place_of_leaf;
  std::map<std::uint32_t, std::uint32_t> leaves_of_group;
  for (HostId host = 0; host < fabric.hosts; host += fabric.gpus_per_server) {
    const NodeId leaf = fabric.nic_ports(host).front().peer;
    const std::uint32_t group = fabric.nodes[leaf].group;
    if (!place_of_leaf.contains(leaf)) place_of_leaf[leaf] = leaves_of_group[group]++;
    turns.emplace_back(servers_of_leaf[leaf]++, place_of_leaf[leaf], group);
  }
  std::ranges::stable_sort(blocks, {}, [&](HostId first) {
    return std::pair(first % fabric.gpus_per_server, turns[fabric.server_of(first)]);
  });
}

}  // namespace

std::vector<HostId> HostPool::take(Placement placement, std::uint32_t count, std::uint32_t together,
                                   RandomStream random) {
  together = std::gcd(together, std::gcd(fabric_->gpus_per_domain, size()));
  const std::uint32_t block = placement == Placement::kPacked
                                  ? std::lcm(together, std::gcd(count, fabric_->gpus_per_server))
                                  : together;
  std::vector<HostId> blocks;
  for (HostId first = 0; first < size(); first += block) blocks.push_back(first);
  if (placement == Placement::kSpread) deal_out(*fabric_, blocks);
  if (placement == Placement::kRandom) random.shuffle(std::span(blocks));

  std::vector<HostId> hosts;
  hosts.reserve(size());
  for (const HostId first : blocks) {
    for (HostId host = first; host < first + block; ++host) hosts.push_back(host);
  }
  if (count == size()) return hosts;
  prefer_free(hosts, together, block);
  if (placement == Placement::kPacked) prefer_one_rack(hosts, count);
  hosts.resize(count);
  for (const HostId host : hosts) reserve(host);
  return hosts;
}

// Hosts that must stay together move as one. Among those that are alike, the ones whose whole
// block is free come first.
void HostPool::prefer_free(std::vector<HostId>& hosts, std::uint32_t together,
                           std::uint32_t block) const {
  std::vector<std::uint32_t> of_group(size() / together);
  std::vector<std::uint32_t> of_block(size() / block);
  for (HostId host = 0; host < size(); ++host) {
    of_group[host / together] += tenants_[host];
    of_block[host / block] += tenants_[host];
  }
  std::ranges::stable_sort(hosts, {}, [&](HostId host) {
    return std::pair(of_group[host / together], of_block[host / block]);
  });
}

// A job that the free part of some rack can hold goes there.
void HostPool::prefer_one_rack(std::vector<HostId>& hosts, std::uint32_t count) const {
  if (fabric_->gpus_per_domain == fabric_->gpus_per_server) return;
  std::vector<std::uint32_t> free(fabric_->domains());
  for (HostId host = 0; host < size(); ++host)
    free[fabric_->domain_of(host)] += tenants_[host] == 0 ? 1 : 0;
  const auto rack = std::ranges::find_if(free, [&](std::uint32_t room) { return room >= count; });
  std::ranges::stable_partition(
      hosts, [&](HostId host) { return fabric_->domain_of(host) == rack - free.begin(); });
}

}  // namespace fabricsim
