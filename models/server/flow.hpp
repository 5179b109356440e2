#pragma once

#include "models/network/packet.hpp"
#include "models/rank_program.hpp"

namespace fabricsim {

class RankSeat;

// How messages get from one host to another.
struct Way {
  bool uses_scale_up = false;
  bool uses_nic = false;
  HostId relay = 0;  // the host whose NIC it uses

  static Way between(const Fabric& fabric, const Routes& routes, HostId source,
                     HostId destination) {
    if (source == destination) return {};
    if (fabric.share_scale_up(source, destination)) {
      return {.uses_scale_up = true};
    }
    const HostId relay = routes.relay(source, destination);
    return {.uses_scale_up = relay != source, .uses_nic = true, .relay = relay};
  }
};

// The sending side of the messages of one (job, sender, receiver, channel).
struct Flow {
  RankSeat* sender;
  RankSeat* receiver;
  std::uint32_t channel;
  Way way;
  ConnectionId first_connection = 0;
  std::uint32_t stripes = 0;

  std::int64_t messages = 0;
  std::int64_t messages_acknowledged = 0;
  Bytes size;
  Bytes delivered_locally;
  Time start;
  Time end;
  Time last_dispatch{-1};  // of a message that had to wait for software

  bool is_idle() const { return messages == messages_acknowledged; }
};

// A flow, among those of all servers.
struct FlowId {
  std::uint32_t server;
  std::uint32_t index;

  auto operator<=>(const FlowId&) const = default;
};

}  // namespace fabricsim
