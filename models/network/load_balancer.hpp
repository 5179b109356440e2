// Load balancing has two halves: the entropy that a NIC puts in a packet, and the choice that a
// switch makes among equal next hops. By default the entropy is fixed and the switch hashes it.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "models/network/packet.hpp"
#include "models/paths.hpp"
#include "sim/parameters/registry.hpp"
#include "sim/random.hpp"

namespace fabricsim {

// ECMP's choice of one among `count`.
inline std::uint32_t hashed_choice(const Packet& packet, std::uint64_t salt, std::size_t count) {
  std::uint64_t bits = ((std::uint64_t{packet.destination} << 16 | packet.entropy) ^ salt);
  bits *= 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 32)) * 0xbf58476d1ce4e5b9;
  return pick_below(bits, static_cast<std::uint32_t>(count));
}

// What a switch knows of its own ports.
class PortLoads {
 public:
  // How long the port needs, from `now`, to send all that it holds.
  virtual Time backlog(PortIndex port, Time now) const = 0;

 protected:
  ~PortLoads() = default;
};

struct ChooserSite {
  std::size_t ports;
  std::uint64_t salt;
  Time frame_time;  // of a largest frame
};

// One switch's choice for data packets. It is asked only where there is more than one candidate.
class PortChooser {
 public:
  virtual ~PortChooser() = default;
  virtual std::size_t choose(Packet& packet, std::span<const NextHop> candidates,
                             const PortLoads& loads) = 0;
};

// The candidate of least cost; ties go round by `draw`, so that no port is favoured.
template <class Cost>
std::size_t cheapest(std::span<const NextHop> candidates, std::uint64_t draw, Cost cost) {
  std::size_t index = pick_below(draw, static_cast<std::uint32_t>(candidates.size()));
  std::size_t best = index;
  auto least = cost(candidates[best]);
  for (std::size_t step = 1; step < candidates.size(); ++step) {
    if (++index == candidates.size()) index = 0;
    if (const auto next = cost(candidates[index]); next < least) {
      least = next;
      best = index;
    }
  }
  return best;
}

// The entropy of each packet of one connection.
class EntropySource {
 public:
  virtual ~EntropySource() = default;
  virtual std::uint16_t next(Time now) = 0;

  // An ACK has the entropy of the packet that drew it.
  virtual void acknowledged(std::uint16_t /*entropy*/, bool /*marked*/) {}

  virtual void timed_out(Time /*now*/) {}
};

struct PlannedConnection {
  ConnectionKey key;
  Endpoints endpoints;
  Bytes size;
};

// The entropy of connections that do not draw theirs at random, in order of key.
using EntropyPlan = std::vector<std::pair<ConnectionKey, std::uint16_t>>;

inline std::optional<std::uint16_t> planned_entropy(const EntropyPlan& plan,
                                                    const ConnectionKey& key) {
  const auto found = std::ranges::lower_bound(plan, key, {}, &EntropyPlan::value_type::first);
  if (found == plan.end() || found->first != key) return std::nullopt;
  return found->second;
}

class LoadBalancer {
 public:
  struct Traits {
    bool reorders = false;
    bool reads_load = false;  // the chooser must see packets in time order
    bool learns_from_acks = false;
    bool spells_path = false;  // the chooser reads entropy as choices among the sound fabric's hops
    bool salted = true;        // each switch hashes differently
  };

  virtual ~LoadBalancer() = default;

  virtual void declare(const Parameters& /*routing*/) {}

  virtual Traits traits() const = 0;

  // Null to keep one entropy.
  virtual std::unique_ptr<EntropySource> entropy_source(RandomStream /*draws*/) const {
    return nullptr;
  }

  // Null to hash.
  virtual std::unique_ptr<PortChooser> chooser(const ChooserSite& /*site*/) const {
    return nullptr;
  }

  // `connections` lists all that the run will open; call it only if they are needed.
  // With `all_jobs`, a setting that none of them uses is an error.
  virtual EntropyPlan plan(
      const Fabric& /*fabric*/, const Routes& /*routes*/, bool /*all_jobs*/,
      const std::function<std::vector<PlannedConnection>()>& /*connections*/) const {
    return {};
  }
};

Registry<LoadBalancer> built_in_load_balancers();

}  // namespace fabricsim
