#include "models/server/slow_receiver.hpp"

namespace fabricsim {
namespace {

constexpr Bytes kXoff = 64_KiB;
constexpr Bytes kXon = 32_KiB;

}  // namespace

bool SlowReceiver::holds(const Packet& packet, PacketOutbox& outbox) {
  if (!packet.carries_data()) return false;
  if (held_.empty()) {
    const Time release = handed_on(packet, packet.time);
    if (release == packet.time) return false;
    next_release_ = release;
  }
  held_.push(packet);
  held_bytes_ += packet.frame();
  if (held_bytes_ > kXoff && next_refresh_ == kNever) {
    ++pauses_sent_;
    pause(packet.time, outbox);
  }
  return true;
}

void SlowReceiver::step(PacketOutbox& outbox) {
  if (next_refresh_ < next_release_) {
    pause(next_refresh_, outbox);
    return;
  }
  Packet packet = held_.front();
  packet.time = next_release_;
  held_.pop();
  held_bytes_ -= packet.frame();
  next_release_ = held_.empty() ? kNever : handed_on(held_.front(), packet.time);
  if (held_bytes_ <= kXon && next_refresh_ != kNever) {
    next_refresh_ = kNever;
    nic_->send_pause(0, packet.time, outbox);
  }
  nic_->receive(packet, outbox);
}

Time SlowReceiver::handed_on(const Packet& packet, Time start) const {
  Time done = start;
  for (const SlowSpell& spell : spells_) {
    if (start < spell.start) continue;
    done =
        std::max(done, std::min(spell.end, start + transmission_time(packet.frame(), spell.rate)));
  }
  return done;
}

void SlowReceiver::pause(Time now, PacketOutbox& outbox) {
  nic_->send_pause(pause_quanta_, now, outbox);
  next_refresh_ = now + nic_->transmitter().byte_time.of(kPauseQuantum * pause_quanta_) / 2;
}

}  // namespace fabricsim
