#include "models/workloads/algorithm.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

namespace fabricsim {

namespace {

constexpr std::uint32_t kMostChannels = 64;
constexpr std::int64_t kBufferSlots = 8;
constexpr Bytes kSmallestChunk = 2_KiB;
// Smaller chunks keep queues shorter, which is worth this much of the formula's time.
constexpr double kPriceOfHalving = 1.002;
// Channels should be able to outrun their port by this much, to make up for synchronising.
constexpr double kChannelMargin = 1.1;

}  // namespace

void Algorithm::plan(const Group& group, const CollectiveCall& call, const NcclProtocol& protocol) {
  group_ = &group;
  call_ = &call;
  protocol_ = &protocol;
  framing_ = {call.chunk.value_or(kUnlimited), protocol.payload, protocol.line};
  if (!group.platform().stack.is_ideal()) synchronisation_ = protocol.synchronisation;
  tune();
}

Time Algorithm::launch_latency() const {
  const HostStack& stack = group().platform().stack;
  return stack.launch_latency + (stack.is_ideal() ? Time() : protocol_->setup);
}

void Algorithm::for_each_peer(Member me, std::uint32_t channel, const SendVisitor& visit) const {
  std::map<Member, Bytes> sent;
  for (Steps all = steps(me, channel); all.next();) {
    const Step& step = all.current();
    if (step.action == Step::Action::kSend) sent[step.peer] += framing_.sent(step.data.size);
  }
  for (const auto& [peer, size] : sent) visit(peer, size);
}

Slice Algorithm::share(Member member) const {
  return call_->shares.empty() ? buffer().part(member, ranks()) : call_->shares[member];
}

Costs Algorithm::costs(Costs given) const {
  given.expansion = static_cast<double>(protocol_->line) / static_cast<double>(protocol_->payload);
  given.chunk = framing_.chunk;
  // An α that the user gives is the whole cost of a step, software and all.
  if (given.scale_out.alpha || given.scale_up.alpha) return given;
  given.launch = in_seconds(launch_latency());
  given.synchronisation = in_seconds(synchronisation_);
  given.copy_per_byte = copy_ps_per_byte_ * in_seconds(1_ps);
  if (given.scale_out.bandwidth && group().server_count() > 1) {
    // Channels are counted to fill the fabric's ports, and a faster port would have more.
    const LinkModel& port = group().ring_link();
    const Seconds real = std::max(port.per_wire_byte, port.per_payload_byte) / port.ports;
    given.copy_per_byte *= std::min(1.0, per_byte(*given.scale_out.bandwidth) / real);
  }
  return given;
}

void Algorithm::use_channels(std::uint32_t least_per_rail, Bytes least_bytes, double efficiency) {
  const std::optional<Rate> channel_rate = group().platform().stack.channel_rate;
  std::uint32_t per_rail = least_per_rail;
  if (channel_rate && pipelined() && ranks() > 1) {
    const LinkModel& port =
        group().server_count() > 1 ? group().ring_link() : group().scale_up_link();
    const Seconds port_per_byte = std::max(port.per_wire_byte, port.per_payload_byte) / port.ports;
    const double needed = std::ceil(kChannelMargin * per_byte(*channel_rate) / port_per_byte);
    per_rail = std::bit_ceil(
        static_cast<std::uint32_t>(std::clamp<double>(needed, per_rail, kMostChannels)));
  }
  channels_ = std::max(std::min(per_rail * group().rails(), kMostChannels),
                       least_per_rail * group().rails());
  if (pipelined()) {
    channels_ = std::clamp<std::int64_t>(call_->size.count() / least_bytes.count(), 1, channels_);
  }
  if (call_->channels) channels_ = *call_->channels;
  if (channel_rate && pipelined()) copy_ps_per_byte_ = copy_cost(efficiency) / in_seconds(1_ps);
}

Seconds Algorithm::copy_cost(double efficiency) const {
  const Seconds alone =
      per_byte(*group().platform().stack.channel_rate) / (efficiency * protocol_->copy_efficiency);
  if (!protocol_->through_host_memory || group().server_count() == 1) return alone;
  // The limits in NCCL's tuning model, which all channels share.
  return std::max(alone, channels_ * per_byte(group().server_count() == 2 ? 39_GBps : 20_GBps));
}

Pipeline Algorithm::pipeline(double scale_up_hops, double scale_out_hops, double chunk) const {
  const std::uint32_t rails = group().rails();
  // A GPU is spared the channels that leave the server by its NIC.
  const bool every_gpu_has_a_rail = group().server_count() > 1 && rails == group().largest_server();
  const std::uint32_t spared = every_gpu_has_a_rail ? channels_ / rails : 0;
  return {.scale_up = {group().scale_up_link(), scale_up_hops},
          .scale_out = {scale_out_link(), scale_out_hops},
          .chunk = chunk,
          .channels_per_gpu = static_cast<double>(channels_ - spared),
          .channels_per_nic = std::ceil(static_cast<double>(channels_) / rails)};
}

void Algorithm::use_best_chunk() {
  if (call_->chunk) return;
  const auto time_with = [&](Bytes chunk) {
    framing_.chunk = chunk;
    return alpha_beta(costs());
  };
  Bytes chunk = protocol_->slot;
  const Bytes per_channel = call_->size / channels_;
  while (chunk / 2 >= kSmallestChunk &&
         (chunk / 2 >= per_channel || time_with(chunk / 2) < kPriceOfHalving * time_with(chunk))) {
    chunk = chunk / 2;
  }
  framing_.chunk = chunk;
}

void Algorithm::use_window(std::int64_t least) {
  double in_flight = 0;
  if (group().largest_server() > 1) in_flight = group().scale_up_link().bandwidth_delay_product();
  if (const LinkModel link = scale_out_link();
      link.per_wire_byte > 0 && std::isfinite(link.latency)) {
    in_flight = std::max(in_flight, link.bandwidth_delay_product());
  }
  framing_.window =
      std::max(least, static_cast<std::int64_t>(std::ceil(in_flight / framing_.chunk.real())) + 2);
}

Seconds Algorithm::all_pairs_time(const Costs& costs, double size) const {
  const double mates = group().largest_server() - 1;
  const double smallest_server = group().server_count() > 1 ? group().rails() : ranks();
  return exchange_time(costs, {group().scale_up_link(), mates},
                       {scale_out_link(), ranks() - smallest_server}, size);
}

Bytes Algorithm::largest_share() const {
  return call_->shares.empty() ? share(0).size
                               : std::ranges::max(call_->shares, {}, &Slice::size).size;
}

void Algorithm::use_peer_to_peer_chunks() {
  const Bytes usual = std::min(protocol_->slot, group().server_count() > 1 ? 128_KiB : 512_KiB);
  framing_.chunk = call_->chunk.value_or(usual);
  use_window(kBufferSlots);
}

}  // namespace fabricsim
