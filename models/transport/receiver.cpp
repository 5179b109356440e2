#include "models/transport/receiver.hpp"

#include <utility>

namespace fabricsim {

void Receiver::accept_out_of_order(const Packet& packet, const TransportSettings& settings,
                                   Time reorder_window, Reception& reception) {
  const auto ahead = static_cast<std::int32_t>(packet.sequence - expected_);
  if (ahead < 0) {  // a duplicate, so the sender may have missed an ACK
    reception.ack = true;
    return;
  }
  if (!settings.selective) {
    reception.go_back = !std::exchange(asked_to_go_back_, true);
    return;
  }

  Slot& place = slot(ahead, packet.time);
  reception.ack = packet.wants_ack && (packet.carries_data() || place.arrived);
  if (!place.arrived && packet.carries_data()) {
    if (static_cast<std::uint32_t>(ahead) >= reorder_->examined && !settings.reorder_window)
      reorder_->longest_gap = std::max(reorder_->longest_gap, packet.time - place.missed_at);
    place = {.tag = packet.immediate,
             .arrived = true,
             .wants_ack = packet.wants_ack,
             .ends_message = packet.ends_message};
    accepted_ += payload(packet, settings.wire);
  } else if (!place.arrived) {
    place.missed_at = kNever;
    reception.gaps.push_back({packet.sequence, 1});
  }
  release_in_order(reception);
  if (packet.kind == PacketKind::kProbe) {
    reorder_->examined = 0;
    report_gaps(kNever, reception);
  } else if (reorder_window != kNever) {
    report_gaps(packet.time - std::max(reorder_window, reorder_->longest_gap * 2), reception);
  }
}

Receiver::Slot& Receiver::slot(std::uint32_t ahead, Time now) {
  if (!reorder_) reorder_ = std::make_unique<ReorderBuffer>();
  while (reorder_->slots.size() <= ahead) reorder_->slots.push({.missed_at = now});
  return reorder_->slots[ahead];
}

void Receiver::release_in_order(Reception& reception) {
  Fifo<Slot>& slots = reorder_->slots;
  for (; !slots.empty() && slots.front().arrived; slots.pop()) {
    ++expected_;
    if (reorder_->examined > 0) --reorder_->examined;
    // The ACK that it drew on arrival could not cover it.
    reception.ack |= slots.front().wants_ack;
    if (slots.front().ends_message) reception.completed_tags.push_back(slots.front().tag);
  }
  has_gaps_ = !slots.empty();
}

void Receiver::report_gaps(Time missed_by, Reception& reception) {
  const Fifo<Slot>& slots = reorder_->slots;
  for (std::uint32_t& index = reorder_->examined; index < slots.size(); ++index) {
    if (slots[index].arrived) continue;
    if (slots[index].missed_at == kNever && missed_by != kNever) continue;
    if (slots[index].missed_at > missed_by) return;
    std::vector<Reception::Gap>& gaps = reception.gaps;
    if (gaps.empty() || gaps.back().first + gaps.back().packets != expected_ + index) {
      gaps.push_back({expected_ + index, 0});
    }
    ++gaps.back().packets;
  }
}

}  // namespace fabricsim
