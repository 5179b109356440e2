#include "models/transport/sender.hpp"

#include <utility>

namespace fabricsim {

void Sender::post(const Segment& segment, Bytes size, const WireFormat& wire) {
  posted_ += wire.packets(size);
  segments_.push({posted_, wire.last_payload(size), segment});
  oldest_end_ = std::min(oldest_end_, posted_);
}

Bytes Sender::acknowledge(const Packet& ack) {
  acknowledged_ = std::max(acknowledged_, widen(ack.sequence));
  // ACKs may overtake each other, and an old one tells nothing new.
  const Bytes covered(std::max(
      0, static_cast<std::int32_t>(ack.immediate -
                                   static_cast<std::uint32_t>(acknowledged_bytes_.count()))));
  acknowledged_bytes_ += covered;
  if (acknowledged_ > next_) [[unlikely]] {  // it went back for packets that had arrived
    next_ = requested_ = acknowledged_;
    sent_bytes_ = acknowledged_bytes_;
  }
  if (repairs_waiting_) drop_needless_repairs();
  probing_ &= awaits_ack();
  return covered;
}

Bytes Sender::go_back() {
  const Bytes lost = in_flight();
  next_ = requested_ = acknowledged_;
  sent_bytes_ = acknowledged_bytes_;
  cursor_ = 0;
  full_until_ = 0;
  return lost;
}

Bytes Sender::repair(const Packet& nak, const WireFormat& wire) {
  if (!repairs_) repairs_ = std::make_unique<Fifo<Repair>>();
  Bytes lost;
  const std::int64_t first = widen(nak.sequence);
  for (auto sequence = std::max(first, acknowledged_); sequence < first + nak.immediate;
       ++sequence) {
    const Posted& holder = holder_of(sequence);
    const Bytes payload = sequence + 1 < holder.end ? wire.mtu : holder.last_payload;
    repairs_->push({sequence, payload});
    repairs_waiting_ = true;
    lost += payload;
  }
  sent_bytes_ -= lost;
  return lost;
}

const Sender::Posted& Sender::holder_of(std::int64_t sequence) const {
  std::uint32_t low = 0;
  for (std::uint32_t high = segments_.size() - 1; low < high;) {
    const std::uint32_t middle = (low + high) / 2;
    if (segments_[middle].end > sequence) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return segments_[low];
}

Bytes Sender::fill_repair(Packet& packet, Bytes window, const WireFormat& wire) {
  std::int64_t sequence = unsent_ - 1;
  if (std::exchange(probing_, false)) {
    packet.kind = PacketKind::kProbe;
  } else {
    sequence = repairs_->front().sequence;
    sent_bytes_ += repairs_->front().written_off;
    repairs_->pop();
    drop_needless_repairs();
  }
  ++retransmits_;
  // At a full window its ACK stands in for one that the newest packet did not ask for.
  requested_ = in_flight() >= window ? next_ : std::max(requested_, sequence + 1);
  packet.wants_ack = true;
  return describe(packet, sequence, holder_of(sequence), wire);
}

void Sender::drop_needless_repairs() {
  for (; !repairs_->empty() && repairs_->front().sequence < acknowledged_; repairs_->pop()) {
    sent_bytes_ += repairs_->front().written_off;
  }
  repairs_waiting_ = !repairs_->empty();
}

}  // namespace fabricsim
