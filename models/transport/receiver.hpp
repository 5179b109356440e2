#pragma once

#include <memory>
#include <vector>

#include "models/network/packet.hpp"
#include "models/transport/transport_settings.hpp"
#include "sim/containers/fifo.hpp"

namespace fabricsim {

// What the arrival of one data packet calls for.
struct Reception {
  struct Gap {
    std::uint32_t first;
    std::uint32_t packets;
  };

  bool ack = false;
  bool go_back = false;
  std::vector<Gap> gaps;
  std::vector<std::uint32_t> completed_tags;  // of messages, in order
};

// Accepts each packet of a connection once, and completes messages in order.
class Receiver {
 public:
  // Adds to `reception`.
  void accept(const Packet& packet, const TransportSettings& settings, Time reorder_window,
              Reception& reception) {
    if (packet.sequence != expected_ || has_gaps_ || !packet.carries_data()) [[unlikely]] {
      accept_out_of_order(packet, settings, reorder_window, reception);
      return;
    }
    ++expected_;
    asked_to_go_back_ = false;
    accepted_ += payload(packet, settings.wire);
    reception.ack = packet.wants_ack;
    if (packet.ends_message) reception.completed_tags.push_back(packet.immediate);
  }

  std::uint32_t expected() const { return expected_; }

  Bytes accepted() const { return accepted_; }

 private:
  struct Slot {
    Time missed_at;  // when a later packet first arrived; kNever once its header has been NAKed
    std::uint32_t tag;
    bool arrived;
    bool wants_ack;
    bool ends_message;
  };

  // From the expected packet up to the newest that has arrived.
  struct ReorderBuffer {
    Fifo<Slot> slots;
    std::uint32_t examined = 0;  // slots before this have arrived or been NAKed
    Time longest_gap;            // that closed by itself; it widens the default window
  };

  static Bytes payload(const Packet& packet, const WireFormat& wire) {
    return packet.frame() - wire.headers - Bytes(packet.padding);
  }

  void accept_out_of_order(const Packet& packet, const TransportSettings& settings,
                           Time reorder_window, Reception& reception);
  Slot& slot(std::uint32_t ahead, Time now);
  void release_in_order(Reception& reception);
  void report_gaps(Time missed_by, Reception& reception);

  std::uint32_t expected_ = 0;
  bool has_gaps_ = false;
  bool asked_to_go_back_ = false;
  Bytes accepted_;
  std::unique_ptr<ReorderBuffer> reorder_;
};

}  // namespace fabricsim
