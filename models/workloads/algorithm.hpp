// A collective algorithm is one file in collectives/, and one line in built_in.cpp there.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "models/analytic/collective_forms.hpp"
#include "models/workloads/group.hpp"
#include "models/workloads/nccl_protocol.hpp"
#include "models/workloads/step_program.hpp"
#include "sim/parameters/registry.hpp"

namespace fabricsim {

enum class Operation : std::uint8_t {
  kAllReduce,
  kReduceScatter,
  kAllGather,
  kAllToAll,
  kBroadcast,
  kReduce,
  kSendReceive,  // each member sends to the next
  kBarrier       // algorithms see an all-reduce of nothing
};

// What is asked of a group.
struct CollectiveCall {
  Operation operation = Operation::kAllReduce;
  Bytes size;  // as nccl-tests counts it
  Member root = 0;
  std::vector<Slice> shares;  // of each member in an all-to-all; by default they are even
  std::string algorithm = "auto";
  std::string protocol = "auto";
  std::optional<Bytes> chunk;  // kUnlimited for one message a step
  std::optional<int> channels;
};

// An object is the plan for one call with one protocol.
class Algorithm {
 public:
  using SendVisitor = std::function<void(Member to, Bytes sent)>;

  virtual ~Algorithm() = default;

  virtual bool supports(Operation operation) const = 0;

  virtual bool run_by_nccl() const { return false; }

  virtual bool has_channels() const { return false; }

  // `group` and `call` outlive the plan.
  void plan(const Group& group, const CollectiveCall& call, const NcclProtocol& protocol);

  const NcclProtocol& protocol() const { return *protocol_; }

  const Framing& framing() const { return framing_; }

  std::uint32_t channels() const { return channels_; }

  Time launch_latency() const;

  virtual Steps steps(Member me, std::uint32_t channel) const = 0;

  // The bytes that `me` sends to each peer in a channel, with the protocol's flags.
  virtual void for_each_peer(Member me, std::uint32_t channel, const SendVisitor& visit) const;

  // The part of the buffer that a member ends with in a reduce-scatter, starts with in an
  // all-gather, or is sent in an all-to-all.
  virtual Slice share(Member member) const;

  // `given` with this plan's protocol and software costs filled in.
  Costs costs(Costs given = {}) const;

  // Without the launch. Infinite if it needs a path that the fabric lacks.
  virtual Seconds alpha_beta(const Costs& costs) const = 0;

  // A typical one of the hops between servers that it uses.
  virtual LinkModel scale_out_link() const { return group().farthest_link(); }

 protected:
  // Chooses channels and framing. By default each send is one message.
  virtual void tune() {}

  const Group& group() const { return *group_; }

  const CollectiveCall& call() const { return *call_; }

  std::uint32_t ranks() const { return group_->size(); }

  Slice buffer() const { return {0_B, call_->size}; }

  bool scatters() const { return call_->operation != Operation::kAllGather; }

  bool gathers() const { return call_->operation != Operation::kReduceScatter; }

  // The GPU's work before a send. A pipeline's channel also copies the data.
  Step synchronise() const { return Step::compute(synchronisation_); }

  Step copy(Slice data) const {
    return Step::compute(synchronisation_ + (1_ps).scaled(data.size.real() * copy_ps_per_byte_));
  }

  bool pipelined() const { return call_->chunk != kUnlimited; }

  // Takes enough channels, and at least `least_per_rail`, to fill every port, but gives each at
  // least `least_bytes`. They copy at `efficiency` of the usual rate.
  void use_channels(std::uint32_t least_per_rail, Bytes least_bytes, double efficiency = 1);

  // The ports' sharing among the channels, and a path of so many hops.
  Pipeline pipeline(double scale_up_hops, double scale_out_hops, double chunk) const;

  // Halves the chunk from the protocol's slot for as long as the formula says that costs next to
  // nothing.
  void use_best_chunk();

  // Lets each flow have a round trip's worth of chunks unacknowledged, and at least `least`.
  void use_window(std::int64_t least);

  // The formula for every member sending `size` bytes to every other at once.
  Seconds all_pairs_time(const Costs& costs, double size) const;

  Bytes largest_share() const;

  // As NCCL sends from peer to peer.
  void use_peer_to_peer_chunks();

  Framing framing_;

 private:
  Seconds copy_cost(double efficiency) const;  // of a byte, in one channel

  const Group* group_ = nullptr;
  const CollectiveCall* call_ = nullptr;
  const NcclProtocol* protocol_ = nullptr;
  std::uint32_t channels_ = 1;
  Time synchronisation_;
  double copy_ps_per_byte_ = 0;
};

Registry<Algorithm> built_in_algorithms();

}  // namespace fabricsim
