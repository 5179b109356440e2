// What software and the I/O bus add to a message.
#pragma once

#include <optional>
#include <string>

#include "sim/units.hpp"

namespace fabricsim {

class Parameters;
struct Fabric;

struct HostStack {
  std::string name = "ideal";
  // Latencies delay a message without occupying anything, so those of several messages overlap.
  Time send_latency;              // from a rank's send until the NIC has the message
  Time receive_latency;           // from its last packet until the receiving rank has it
  Time scale_up_latency;          // the same two together, for a message within a server
  std::optional<Rate> bandwidth;  // the most payload between host and NIC port, each way
  Time message_gap;               // for which a NIC port idles after sending a message

  // These two are costs of collectives alone.
  Time launch_latency;
  std::optional<Rate> channel_rate;  // at which one channel copies or reduces

  bool is_ideal() const { return name == "ideal"; }

  void declare(const Parameters& host);

  // With the rates that are still unset taken from the fabric's generation of server.
  HostStack on(const Fabric& fabric) const;
};

}  // namespace fabricsim
