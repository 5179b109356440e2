#pragma once

#include <vector>

#include "models/server/host_faults.hpp"
#include "models/transport/nic.hpp"

namespace fabricsim {

// The receive buffer of a NIC port whose host cannot keep up. It pauses the switch as it fills.
class SlowReceiver {
 public:
  SlowReceiver(Nic& nic, int pause_quanta) : nic_(&nic), pause_quanta_(pause_quanta) {}

  void add(const SlowSpell& spell) { spells_.push_back(spell); }

  // Whether it takes the packet, to give it to the NIC later.
  bool holds(const Packet& packet, PacketOutbox& outbox);

  Time next_time() const { return std::min(next_release_, next_refresh_); }

  // Does what is due at next_time().
  void step(PacketOutbox& outbox);

  const Nic* nic() const { return nic_; }

  std::int64_t pauses_sent() const { return pauses_sent_; }

 private:
  Time handed_on(const Packet& packet, Time start) const;
  void pause(Time now, PacketOutbox& outbox);

  Nic* nic_;
  int pause_quanta_;
  std::vector<SlowSpell> spells_;
  Fifo<Packet> held_;
  Bytes held_bytes_;
  Time next_release_ = kNever;
  Time next_refresh_ = kNever;
  std::int64_t pauses_sent_ = 0;
};

}  // namespace fabricsim
