#pragma once

#include <optional>
#include <vector>

#include "models/records.hpp"
#include "models/transport/sender.hpp"
#include "sim/engine/event_queue.hpp"
#include "topologies/fabric.hpp"

namespace fabricsim {

// A message, or a slice of one, on its way through a server.
struct Transfer {
  std::uint32_t flow;
  Bytes size;
  Segment segment;
};

// The lossless, cut-through switch between a server's GPUs. It moves a slice for each event, and a
// sender waits for credit while its receiver has more than a slice in hand. A mesh is the same, but
// with a port at each end of each link.
class ScaleUpSwitch {
 public:
  struct Arrival {
    Time time;
    Transfer transfer;
  };

  ScaleUpSwitch(const Fabric& fabric, Bytes mtu);

  // A transfer that a NIC will forward arrives slice by slice; any other, whole.
  void post(HostId source, HostId destination, const Transfer& transfer, bool forwarded, Time now);

  Time next_time() const { return turns_.next_time(); }

  // Sends the slice that is due at next_time().
  std::optional<Arrival> step();

  // Of a port of this domain, as the fabric numbers them.
  const ScaleUpPortRecord& record(std::uint32_t port) const {
    return gpus_[port % gpus_.size()].record;
  }

  // Whole packets, so that forwarding a message in slices adds nothing to the wire.
  static Bytes slice_size(Bytes mtu) { return mtu * pieces(256_KiB, mtu); }

 private:
  struct Waiting {
    Transfer transfer;
    Bytes left;
    bool forwarded;
  };

  struct Gpu {
    Time egress_free;
    Time ingress_free;
    bool has_turn = false;
    ScaleUpPortRecord record;
    Fifo<std::uint32_t> receivers;       // that it has something for, in round-robin order
    std::vector<Fifo<Waiting>> waiting;  // by receiver
  };

  std::optional<Arrival> send_slice(std::uint32_t from, std::uint32_t to, Time start);

  const Fabric& fabric_;
  EventQueue<std::uint32_t> turns_;
  std::vector<Gpu> gpus_;
  Rate rate_;
  Time delay_;
  Bytes slice_;
  Time slice_time_;
};

}  // namespace fabricsim
