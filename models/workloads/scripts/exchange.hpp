// The communication in a job's script.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "models/workloads/collective.hpp"

namespace fabricsim {

class Exchange {
 public:
  // `payload` is the flow without the protocol's flags.
  using FlowVisitor = std::function<void(const FlowDemand& flow, Bytes payload)>;

  virtual ~Exchange() = default;

  // What it is for: "tensor".
  const std::string& part() const { return part_; }

  // For the timeline: "tensor all_reduce".
  const std::string& name() const { return name_; }

  // The α-β time of its slowest rank, if all start together, and the links that it uses.
  const Estimate& form() const { return form_; }

  HostCosts host_costs() const { return host_costs_; }

  virtual Activity activity(RankId rank) const = 0;

  // The same for the ranks that do it together; less than the ranks of a stage.
  virtual std::uint32_t group_of(RankId rank) const = 0;

  virtual void for_each_flow(const FlowVisitor& visit) const = 0;

 protected:
  Exchange(std::string part, std::string_view operation)
      : part_(std::move(part)), name_(part_ + ' ' + std::string(operation)) {}

  Estimate form_;
  HostCosts host_costs_;

 private:
  std::string part_;
  std::string name_;
};

// Where a job runs, and the α and β that its user gave.
struct Site {
  const Platform& platform;
  std::span<const HostId> hosts;
  const Costs& costs;
};

// Parts `width` ranks, from `first` on, into groups of `size` whose members are `stride` apart.
struct Groups {
  RankId first;
  std::uint32_t stride;
  std::uint32_t size;
  std::vector<std::shared_ptr<const Group>> all;

  Groups(const Site& site, RankId first, std::uint32_t width, std::uint32_t stride,
         std::uint32_t size);

  std::uint32_t group_of(RankId rank) const {
    return (rank - first) / (stride * size) * stride + (rank - first) % stride;
  }

  Member member_of(RankId rank) const { return (rank - first) / stride % size; }
};

// One collective in each group.
class GroupExchange final : public Exchange {
 public:
  // With `homeward`, an all-to-all in which each member returns what `call` would bring it.
  GroupExchange(std::string part, const Site& site, std::shared_ptr<const Groups> groups,
                const CollectiveCall& call, bool homeward = false);

  Activity activity(RankId rank) const override;

  std::uint32_t group_of(RankId rank) const override { return groups_->group_of(rank); }

  void for_each_flow(const FlowVisitor& visit) const override;

 private:
  std::shared_ptr<const Groups> groups_;
  bool homeward_;
  std::vector<std::unique_ptr<Collective>> collectives_;  // by group
};

// One end of a message from each rank of a pipeline stage to its like in another. The form of the
// sending end is the launch, and that of the receiving end the flight.
class StageTransfer final : public Exchange {
 public:
  enum class End : std::uint8_t { kSending, kReceiving };

  StageTransfer(const Site& site, End end, RankId first_sender, RankId first_receiver,
                std::uint32_t width, Bytes size);

  Activity activity(RankId rank) const override;

  std::uint32_t group_of(RankId rank) const override { return rank % senders_.size(); }

  void for_each_flow(const FlowVisitor& visit) const override;

 private:
  End end_;
  Bytes size_;
  std::vector<RankId> senders_;
  std::vector<RankId> receivers_;
};

// Puts the link among those that `form` reports, if it has the longest α of its kind.
void note_link(Estimate& form, const LinkModel& link);

}  // namespace fabricsim
