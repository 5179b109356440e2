// The [transport] table, and the table of the congestion control that it chooses. The protocol
// sets its defaults before they are declared.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "models/transport/congestion_control.hpp"
#include "models/wire_format.hpp"

namespace fabricsim {

// 4.096 us x 2^20, as NCCL sets it. A short one would fire in deep queues.
inline constexpr Time kRoceTimeout = 4096_ns * (1 << 20);

// One that is not set follows each connection's measured round trip.
struct RecoveryTimers {
  std::optional<Time> timeout;
  std::optional<Time> reorder_window;  // kNever if only a timeout finds a loss

  bool are_measured() const { return !timeout || !reorder_window; }
};

struct TransportSettings {
  static constexpr Bytes kWindowOfOneRoundTrip{-1};

  WireFormat wire;
  std::string congestion_control = "dcqcn";
  std::shared_ptr<CongestionScheme> congestion;
  CongestionScheme::Needs needs;
  int ack_every = 64;
  bool acks_are_urgent = true;
  int connections_per_peer = 1;
  std::optional<Bytes> window;
  bool window_of_own_path = false;
  bool window_follows_rate = false;
  bool selective = false;
  std::optional<Time> timeout;
  std::optional<Time> reorder_window;
  int retries = 7;
  bool acks_notify = false;  // in place of CNPs
  Time cnp_interval;
  Time cnp_delay;

  // First, since other tables' defaults follow from it.
  void declare_congestion_control(const Parameters& top_level,
                                  const Registry<CongestionScheme>& schemes);
  void declare(const Parameters& table);

  RecoveryTimers timers(bool may_reorder, bool may_lose) const;

 private:
  void declare_wire(const Parameters& transport);
  void declare_notification(const Parameters& transport);
  void declare_loss_recovery(const Parameters& transport);
};

}  // namespace fabricsim
