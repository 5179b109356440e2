// The receiving side of a NIC: data, ACKs, CNPs and flow control.
#include <utility>

#include "models/transport/nic.hpp"

namespace fabricsim {

void Nic::receive(Packet& packet, PacketOutbox& outbox) {
  catch_up(packet.time, outbox);
  if (packet.kind <= PacketKind::kTrimmed) {
    receive_data(packet, outbox);
  } else if (packet.kind <= PacketKind::kNak) {
    receive_ack(packet);
  } else if (packet.kind == PacketKind::kCnp) {
    SendingEnd& end = context_->connections[packet.connection].sending;
    ++end.cnps;
    allow(packet.connection, end, end.control->notified(packet.time));
  } else {
    receive_flow_control(packet);
  }
  plan_next_event();
}

// It keeps the data packet's connection, entropy, lane and mark.
inline void Nic::write_reply(Packet& reply, PacketKind kind, const Packet& data,
                             const ReceivingEnd& end) const {
  const TransportSettings& transport = context_->transport;
  reply = data;
  reply.destination = end.reply_to;
  reply.sequence = end.receiver.expected();
  reply.immediate = static_cast<std::uint32_t>(end.receiver.accepted().count());
  reply.frame_bytes = (kind == PacketKind::kCnp ? transport.wire.cnp : transport.wire.ack).count();
  reply.padding = 0;
  reply.kind = kind;
  reply.urgent = transport.acks_are_urgent;
  reply.phase = 0;
  reply.wants_ack = reply.ends_message = false;
}

inline void Nic::receive_data(Packet& packet, PacketOutbox& outbox) {
  const TransportSettings& transport = context_->transport;
  ReceivingEnd& end = context_->connections[packet.connection].receiving;
  Trailers* const trailers = packet.wants_ack ? context_->trailers : nullptr;
  const std::uint32_t trailer = packet.immediate;
  Time reorder_window = context_->timers.reorder_window.value_or(kNever);
  if (trailers != nullptr) [[unlikely]] {
    packet.immediate = (*trailers)[trailer].immediate;
    reorder_window = context_->timers.reorder_window.value_or((*trailers)[trailer].patience);
  }

  reception_.ack = reception_.go_back = false;
  end.receiver.accept(packet, transport, reorder_window, reception_);
  if (packet.marked && packet.carries_data()) answer_mark(packet, end);

  if (reception_.ack || reception_.go_back) {
    send_reply(packet.time, outbox, [&](Packet& ack) {
      write_reply(ack, reception_.go_back ? PacketKind::kNak : PacketKind::kAck, packet, end);
      if (trailers != nullptr) {
        (*trailers)[trailer].immediate = std::exchange(ack.immediate, trailer);
        ack.wants_ack = true;
      }
    });
  } else if (trailers != nullptr) {
    trailers->reclaim(trailer);
  }
  for (const Reception::Gap& gap : reception_.gaps) {
    send_reply(packet.time, outbox, [&](Packet& nak) {
      write_reply(nak, PacketKind::kNak, packet, end);
      nak.sequence = gap.first;
      nak.immediate = gap.packets;
    });
  }
  reception_.gaps.clear();

  if (reception_.completed_tags.empty()) return;
  plan_next_event();  // the client may post
  for (const std::uint32_t tag : reception_.completed_tags)
    client_->message_arrived(packet.connection, tag);
  reception_.completed_tags.clear();
}

// A mark within the interval of the last CNP is answered when that interval ends.
void Nic::answer_mark(const Packet& packet, ReceivingEnd& end) {
  const TransportSettings& transport = context_->transport;
  reception_.ack |= context_->echoes_marks &&
                    (transport.selective || packet.sequence + 1 == end.receiver.expected());
  if (!transport.needs.cnps || transport.acks_notify || end.last_cnp > packet.time) return;
  end.last_cnp = std::max(packet.time, end.last_cnp + transport.cnp_interval);
  Packet cnp;
  write_reply(cnp, PacketKind::kCnp, packet, end);
  delayed_cnps_.push(end.last_cnp + transport.cnp_delay, cnp);
}

inline void Nic::receive_ack(Packet& packet) {
  const ConnectionId id = packet.connection;
  SendingEnd& end = context_->connections[id].sending;
  Sender& sender = end.sender;
  const bool is_nak = packet.kind == PacketKind::kNak;
  if (is_nak && context_->transport.selective) [[unlikely]] {
    end.retries = 0;  // the peer is there
    report_loss(id, end, sender.repair(packet, context_->transport.wire), packet.time);
    const bool of_oldest =
        packet.sequence == static_cast<std::uint32_t>(sender.acknowledged_packets());
    if (of_oldest) restart_timer(id, end, packet.time);
    schedule(id, end, packet.time);
    return;
  }

  const Trailer* trailer = nullptr;
  if (packet.wants_ack) {
    trailer = &(*context_->trailers)[packet.immediate];
    spare_trailers_.push_back(std::exchange(packet.immediate, trailer->immediate));
    if (context_->timers.are_measured()) end.round_trip.add(packet.time - trailer->sent);
  }
  const bool held_by_window = !end.scheduled && sender.has_more();
  const std::int64_t before = sender.acknowledged_packets();
  const Bytes covered = sender.acknowledge(packet);
  acknowledged_ += covered;
  if (context_->echoes_marks || context_->transport.needs.acks)
    hear_feedback(packet, end, covered, trailer);
  if (is_nak && packet.sequence == static_cast<std::uint32_t>(sender.acknowledged_packets()))
      [[unlikely]] {
    report_loss(id, end, sender.go_back(), packet.time);
  }
  if (covered > 0_B || sender.acknowledged_packets() > before) end.retries = 0;
  if (sender.acknowledged_packets() > before || is_nak) restart_timer(id, end, packet.time);
  if (held_by_window && packet.time > port_free() && next_start() == kNever) {
    note_throttled(id, end, packet.time - port_free());
    not_before_ = packet.time;
  }
  schedule(id, end, packet.time);

  while (const std::optional<Segment> segment = sender.pop_completed()) {
    plan_next_event();  // the client may post
    if (segment->ends_message) client_->message_acknowledged(id, *segment);
  }
}

void Nic::hear_feedback(const Packet& ack, SendingEnd& end, Bytes covered, const Trailer* trailer) {
  const TransportSettings& transport = context_->transport;
  if (end.entropy_source) end.entropy_source->acknowledged(ack.entropy, ack.marked);
  if (ack.marked && transport.acks_notify) {
    ++end.cnps;
    allow(ack.connection, end, end.control->notified(ack.time));
  }
  if (!transport.needs.acks) return;
  Feedback feedback{.now = ack.time,
                    .acknowledged = covered,
                    .delivered = end.sender.acknowledged_bytes(),
                    .in_flight = std::max(0_B, end.sender.in_flight()),
                    .marked = ack.marked};
  if (trailer != nullptr) {
    feedback.round_trip = ack.time - trailer->sent;
    feedback.hops = trailer->hops;
  }
  allow(ack.connection, end, end.control->acknowledged(feedback));
  if (transport.needs.repaces) repace(ack.connection, end, ack.time);
}

void Nic::receive_flow_control(const Packet& frame) {
  TrafficClass& traffic = classes_[context_->network.class_of(frame.lane)];
  if (frame.kind == PacketKind::kPause) {
    traffic.pause.receive(frame, transmitter_);
  } else {
    traffic.credit.receive(frame, traffic.pause);
  }
}

}  // namespace fabricsim
