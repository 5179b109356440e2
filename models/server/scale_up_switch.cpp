#include "models/server/scale_up_switch.hpp"

#include <utility>

namespace fabricsim {

ScaleUpSwitch::ScaleUpSwitch(const Fabric& fabric, Bytes mtu)
    : fabric_(fabric),
      gpus_(std::size_t{fabric.gpus_per_domain} * fabric.scale_up_ports_per_gpu()),
      rate_(fabric.scale_up_port_rate()),
      delay_(fabric.scale_up->delay),
      slice_(slice_size(mtu)),
      slice_time_(transmission_time(slice_, rate_)) {}

void ScaleUpSwitch::post(HostId source, HostId destination, const Transfer& transfer,
                         bool forwarded, Time now) {
  const std::uint32_t from = fabric_.scale_up_port(source, destination) % gpus_.size();
  const std::uint32_t to = fabric_.scale_up_port(destination, source) % gpus_.size();
  Gpu& sender = gpus_[from];
  sender.waiting.resize(gpus_.size());
  if (sender.waiting[to].empty()) sender.receivers.push(to);
  sender.waiting[to].push({transfer, transfer.size, forwarded});
  if (!std::exchange(sender.has_turn, true)) turns_.push(std::max(now, sender.egress_free), from);
}

std::optional<ScaleUpSwitch::Arrival> ScaleUpSwitch::step() {
  const Time now = turns_.next_time();
  const std::uint32_t from = turns_.pop();
  Fifo<std::uint32_t>& receivers = gpus_[from].receivers;
  const auto credit_at = [&](std::uint32_t place) {
    return std::max(now, gpus_[receivers[place]].ingress_free - slice_time_);
  };
  // The first that has credit. If none has, it takes its place in line at the soonest.
  std::uint32_t soonest = 0;
  for (std::uint32_t place = 1; place < receivers.size() && credit_at(soonest) > now; ++place) {
    if (credit_at(place) < credit_at(soonest)) soonest = place;
  }
  const Time start = credit_at(soonest);
  const std::uint32_t to = receivers[soonest];
  for (; soonest > 0; --soonest) receivers[soonest] = receivers[soonest - 1];
  receivers.pop();
  gpus_[from].record.paused += start - now;
  return send_slice(from, to, start);
}

std::optional<ScaleUpSwitch::Arrival> ScaleUpSwitch::send_slice(std::uint32_t from,
                                                                std::uint32_t to, Time start) {
  Gpu& sender = gpus_[from];
  Waiting& waiting = sender.waiting[to].front();
  const Bytes size = std::min(waiting.left, slice_);
  const Time duration = size == slice_ ? slice_time_ : transmission_time(size, rate_);
  sender.egress_free = start + duration;
  Time& ingress_free = gpus_[to].ingress_free;
  ingress_free = std::max(ingress_free, start) + duration;

  sender.record.sent += size;
  gpus_[to].record.received += size;
  waiting.left -= size;
  const bool last = waiting.left == 0_B;
  std::optional<Arrival> arrival;
  if (last || waiting.forwarded) {
    arrival = {ingress_free + delay_, waiting.transfer};
    arrival->transfer.segment.ends_message = last;
    if (waiting.forwarded) arrival->transfer.size = size;
  }
  if (last) sender.waiting[to].pop();
  if (!sender.waiting[to].empty()) sender.receivers.push(to);
  sender.has_turn = !sender.receivers.empty();
  if (sender.has_turn) turns_.push(sender.egress_free, from);
  return arrival;
}

}  // namespace fabricsim
