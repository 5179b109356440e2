// A trace's collectives, each kind and size planned once for each group.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "models/workloads/collective.hpp"
#include "models/workloads/traces/trace.hpp"

namespace fabricsim {

// Where and how a trace runs.
struct TraceSetting {
  Platform platform;
  std::vector<HostId> hosts;
  Costs given;
  std::string algorithm = "auto";  // for the collectives that it can do
  std::string protocol = "auto";

  bool within_server(RankId one, RankId other) const;

  // A time in which `size` bytes cannot enter the rank's scale-up port, or its NIC.
  Time least_to_enter(RankId rank, bool by_scale_up, Bytes size) const;
};

class TraceCollectives {
 public:
  using FlowVisitor = std::function<void(const FlowDemand&)>;

  struct Figures {
    Time alpha_beta;               // of the slowest group
    Time least_launch = kNever;    // from any member's call to its end
    Time least_transfer = kNever;  // from the first member's call to any member's end
  };

  // Gives the k-th collective of a communicator one tag on all its members, and makes it wait for
  // the one before, as NCCL does. Throws an InputError if the members disagree.
  TraceCollectives(Trace& trace, const TraceSetting& setting, const FlowVisitor& visit);

  Activity activity(RankId rank, const TraceOp& collective, std::uint32_t id) const;

  const Figures& figures(const TraceOp& collective) const {
    return calls_[collective.tag].plan->figures;
  }

  bool empty() const { return calls_.empty(); }

  HostCosts host_costs() const { return host_costs_; }

  bool uses(std::string_view algorithm) const;

  // Gives `estimate` the α and β of each kind of link, by the protocol that wastes the least.
  void name_links(Estimate& estimate) const;

 private:
  struct Plan {
    std::int64_t calls = 0;
    std::vector<std::unique_ptr<Collective>> by_group;
    Figures figures;
  };

  struct Call {
    RankId first_rank;
    OpId first_op;
    Bytes size;
    Plan* plan = nullptr;
  };

  struct Groups {
    std::vector<std::shared_ptr<const Group>> groups;
    std::unordered_map<RankId, std::pair<std::uint32_t, Member>> places;
    std::vector<std::uint32_t> calls;  // in order
    std::unordered_map<RankId, std::size_t> calls_made;
  };

  void number_calls(Trace& trace, RankId rank);
  std::uint32_t call_of(Trace& trace, RankId rank, OpId op);
  void check_all_take_part(const Trace& trace) const;
  void make_plans(const TraceSetting& setting, const FlowVisitor& visit);

  HostCosts host_costs_;
  std::vector<Groups> communicators_;
  std::vector<Call> calls_;  // by tag
  // By communicator, operation, size and root.
  std::map<std::tuple<std::uint32_t, Operation, Bytes, Member>, Plan> plans_;
};

}  // namespace fabricsim
