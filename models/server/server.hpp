#pragma once

#include <memory>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "models/host_stack.hpp"
#include "models/network/network.hpp"
#include "models/records.hpp"
#include "models/server/flow.hpp"
#include "models/server/rank_seat.hpp"
#include "models/server/scale_up_switch.hpp"
#include "models/server/slow_receiver.hpp"
#include "models/transport/nic.hpp"
#include "sim/engine/notice_board.hpp"
#include "topologies/live_ports.hpp"

namespace fabricsim {

// A connection that has run out of retries.
struct Failure {
  Time time;
  FlowId flow;

  auto operator<=>(const Failure&) const = default;
};

// What all servers of a run share.
struct ServerContext {
  const Network& network;
  const HostStack& stack;
  NicContext nic;
  bool logs_messages = false;
  EntropyPlan planned_entropy;
  std::vector<std::vector<RankSeat*>> seats;  // by job and rank
  std::vector<int> job_classes;
  std::optional<LivePorts> live_ports;  // once a link is down for good; changed between windows
  NoticeBoard<FlowId> opened_flows;     // each server's first few
  NoticeBoard<FlowId> throttled_flows;
  NoticeBoard<Failure> failures;
};

// The GPUs of one server with their ranks, NICs and scale-up switch. It carries each message from
// the rank that sends it to a NIC or another GPU, and from a NIC to the rank that receives it.
class Server final : public Partition<Packet>, NicClient {
 public:
  Server(ServerContext& context, std::uint32_t index);
  Server(const Server&) = delete;

  RankSeat& seat(std::uint32_t job, RankId rank, HostId host, std::unique_ptr<RankProgram> program);

  void add_fault(HostId host, const SlowSpell& spell);

  void add_fault(HostId host, const StraggleSpell& spell) { stragglers_.emplace_back(host, spell); }

  Time run(PacketInbox& inbox, PacketOutbox& outbox) override;

  // For the ranks.
  Time now() const { return now_; }

  // Returns the index by which `send` knows the flow.
  std::uint32_t open_flow(RankSeat& sender, RankId peer, std::uint32_t channel);
  void send(std::uint32_t index, std::uint32_t tag, Bytes size);
  void wake_at(RankSeat& seat, Time time, std::uint64_t token);

  void record(const OperationRecord& operation) { operations_.push_back(operation); }

  // For the records.
  Nic& nic(PortId port) { return nics_[port - first_port_]; }

  PortRecord port_record(PortId port, Time now) const;

  std::span<const Flow> flows() const { return flows_; }

  std::span<const OperationRecord> operations() const { return operations_; }

  std::span<const MessageEvent> messages() const { return messages_; }

  Bytes acknowledged() const;

 private:
  struct Start {
    RankSeat* seat;
  };

  struct Wake {
    RankSeat* seat;
    std::uint64_t token;
  };

  struct Receive {
    RankSeat* seat;
    Message message;
  };

  // A transfer has got past the sender's software, or across the scale-up switch.
  struct Dispatch : Transfer {};

  struct Crossed : Transfer {};

  using Event = std::variant<Start, Wake, Receive, Dispatch, Crossed>;

  void run_events(Time until);

  Time next_event() const {
    Time next =
        scale_up_ ? std::min(events_.next_time(), scale_up_->next_time()) : events_.next_time();
    for (const SlowReceiver& receiver : slow_receivers_)
      next = std::min(next, receiver.next_time());
    return next;
  }

  bool is_held_back(const Packet& packet);
  Time straggling(HostId host) const;

  static void handle(const Start& start);
  static void handle(const Wake& wake);
  static void handle(const Receive& receive);
  void handle(const Dispatch& transfer);
  void handle(const Crossed& transfer);

  void open_connections(Flow& flow, std::uint32_t index);
  void post_to_nics(const Transfer& transfer);
  void complete(std::uint32_t index, const Segment& segment);

  void message_arrived(ConnectionId id, std::uint32_t tag) override;
  void message_acknowledged(ConnectionId id, const Segment& segment) override;
  void first_throttled(ConnectionId id) override;
  void ran_out_of_retries(ConnectionId id, Time now) override;

  Time now_;
  PacketOutbox* outbox_ = nullptr;
  std::vector<Nic> nics_;
  std::unique_ptr<ScaleUpSwitch> scale_up_;
  std::vector<SlowReceiver> slow_receivers_;
  EventQueue<Event> events_;
  ServerContext& context_;
  std::uint32_t index_;
  PortId first_port_;
  std::vector<Flow> flows_;
  std::vector<std::unique_ptr<RankSeat>> seats_;
  std::vector<OperationRecord> operations_;
  std::vector<MessageEvent> messages_;
  std::vector<std::pair<HostId, StraggleSpell>> stragglers_;
  std::uint32_t flows_announced_ = 0;
  Bytes delivered_locally_;
};

}  // namespace fabricsim
