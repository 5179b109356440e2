#pragma once

#include <vector>

#include "models/network/hop_record.hpp"
#include "models/network/packet.hpp"
#include "sim/containers/stable_table.hpp"

namespace fabricsim {

// What does not fit in a Packet, for the controls and timers that need it. It goes out with a
// packet that wants an ACK and comes back with that ACK; whoever holds the packet may write to it.
struct Trailer {
  Time sent;
  Time patience;                // the sender's, by which the receiver judges a gap
  std::uint32_t immediate = 0;  // the packet's own, whose place this trailer's number takes
  std::vector<HopRecord> hops;
};

class Trailers {
 public:
  explicit Trailers(bool records_hops) : records_hops_(records_hops) {}

  bool records_hops() const { return records_hops_; }

  Trailer& operator[](std::uint32_t number) const { return table_[number]; }

  // Telemetry has left the cache since the last hop. A loop of these overlaps the misses.
  void prefetch_next_hop(const Packet& packet) const {
    if (!packet.wants_ack || !packet.carries_data()) return;
    const std::vector<HopRecord>& hops = table_[packet.immediate].hops;
    __builtin_prefetch(hops.data() + hops.size());
  }

  void prefetch_hops(const Packet& packet) const {
    if (!packet.wants_ack || packet.carries_data()) return;
    for (const HopRecord& hop : table_[packet.immediate].hops) __builtin_prefetch(&hop.rate);
  }

  // `spares` is the caller's own stock, so that threads seldom meet here.
  void attach(Packet& packet, Time now, Time patience, std::vector<std::uint32_t>& spares) {
    if (spares.empty()) spares.push_back(take());
    Trailer& trailer = table_[spares.back()];
    trailer.sent = now;
    trailer.patience = patience;
    trailer.immediate = packet.immediate;
    trailer.hops.clear();
    packet.immediate = spares.back();
    spares.pop_back();
  }

  // For a packet that will not get back to its sender.
  void reclaim(const Packet& packet) {
    if (packet.wants_ack) reclaim(packet.immediate);
  }

  void reclaim(std::uint32_t number) {
    const std::scoped_lock lock(mutex_);
    reclaimed_.push_back(number);
  }

 private:
  static constexpr std::size_t kUsualHops = 5;

  std::uint32_t take() {
    const std::scoped_lock lock(mutex_);
    if (reclaimed_.empty()) {
      const std::uint32_t fresh = table_.add(1);
      if (records_hops_) table_[fresh].hops.reserve(kUsualHops);
      return fresh;
    }
    const std::uint32_t id = reclaimed_.back();
    reclaimed_.pop_back();
    return id;
  }

  bool records_hops_;
  StableTable<Trailer> table_{"timed packets in flight"};
  std::mutex mutex_;
  std::vector<std::uint32_t> reclaimed_;
};

}  // namespace fabricsim
