// Faults are scheduled ahead, so that no partition has to tell another of one.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "models/network/lossy_links.hpp"
#include "models/placed_job.hpp"
#include "models/server/host_faults.hpp"
#include "sim/parameters/registry.hpp"

namespace fabricsim {

// All that the faults of a run do, each from its start until its end. Ports are senders.
struct FaultPlan {
  struct SlowLink {
    PortId port;
    Time start;
    Time end;
    Rate rate;
  };

  // While routing keeps off this port's link.
  struct Detour {
    PortId port;
    Time start;
    Time end;
  };

  std::vector<std::pair<PortId, LossSpell>> losses;
  std::vector<SlowLink> slow_links;
  std::vector<Detour> detours;
  std::vector<std::pair<HostId, SlowSpell>> slow_receivers;
  std::vector<std::pair<HostId, StraggleSpell>> stragglers;

  // The ports that routing keeps off at `from`, and still does just before `until`; sorted.
  std::vector<PortId> avoided(Time from, Time until) const;

  // Those that it keeps off from the start, and for good.
  std::vector<PortId> out_of_use() const { return avoided(Time(), kNever); }

  // A link that routing keeps off for as long as it is down loses none, if there is a way round.
  bool loses_packets(const Network& network, std::span<const PlacedJob* const> jobs) const;
};

class Fault {
 public:
  virtual ~Fault() = default;

  // Every key of the fault's table but `kind`.
  void declare(const Parameters& table);

  // Throws a SettingError if the network has no such part, or the fault means nothing on it.
  virtual void add_to(FaultPlan& plan, const Network& network) const = 0;

  // "the link from leaf0 to spine1 is down from 100 us for 1 ms"
  std::string description() const;

 protected:
  virtual void declare_own(const Parameters& table) = 0;
  virtual std::string what() const = 0;

  Time start() const { return start_; }

  Time end() const { return duration_ == kNever ? kNever : start_ + duration_; }

  std::string key(std::string_view name) const { return key_prefix_ + std::string(name); }

  // Throws a SettingError for `setting` if there is no such node.
  NodeId node_named(const Fabric& fabric, const std::string& name, std::string_view setting) const;

 private:
  std::string key_prefix_;
  Time start_;
  Time duration_ = kNever;
};

Registry<Fault> built_in_faults();

}  // namespace fabricsim
