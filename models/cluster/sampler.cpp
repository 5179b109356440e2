#include "models/cluster/sampler.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

namespace fabricsim {
namespace {

constexpr float kMissing = std::numeric_limits<float>::quiet_NaN();

}  // namespace

Sampler::Sampler(Cluster& cluster)
    : cluster_(cluster),
      settings_(cluster.settings.recording),
      most_samples_(std::max(2, settings_.samples - settings_.samples % 2)),
      interval_(settings_.interval),
      port_followed_(cluster.network.fabric.ports.size()) {
  // Where not all fit, a random quarter of the budget shows the fabric at large.
  const std::size_t budget = settings_.ports;
  const auto ports = static_cast<std::uint32_t>(port_followed_.size());
  if (ports <= budget) {
    for (PortId port = 0; port < ports; ++port) follow_port(port, Time());
  } else {
    RandomStream draws(cluster.network.seed, "sampled ports");
    while (ports_.size() < budget / 4) follow_port(draws.below(ports), Time());
  }
}

Time Sampler::advance_to(Time now) {
  if (settings_.samples == 0) return kNever;
  if (!started_) {
    // Until a connection opens, each window may be the first of the series.
    started_ = !cluster_.context.opened_flows.empty();
    if (!started_) start_ = now;
  }
  while (next_sample() <= now) {
    take_sample(next_sample());
    if (samples_.size() == most_samples_) double_interval();
  }
  return next_sample();
}

void Sampler::follow_news(Time now) {
  for (const PortId port : cluster_.congested_ports.take()) follow_port(port, now);
  follow_flows(cluster_.context.throttled_flows.take(), settings_.flows);
  follow_flows(cluster_.context.opened_flows.take(), (settings_.flows + 1) / 2);
}

void Sampler::follow_port(PortId port, Time now) {
  if (port_followed_[port] || ports_.size() == static_cast<std::size_t>(settings_.ports)) return;
  port_followed_[port] = true;
  const Fabric& fabric = cluster_.network.fabric;
  const NodeId node = fabric.ports[port].node;
  FollowedPort followed{port, &cluster_.transmitter(port)};
  if (fabric.is_host(node)) {
    followed.nic = &cluster_.servers[fabric.domain_of(node)].messaging().nic(port);
  } else {
    followed.queues = cluster_.switch_at(node).queues_of(fabric.index_of(port));
  }
  ports_.emplace_back(followed).read(now);
}

Sampler::PortSample Sampler::FollowedPort::read(Time now) {
  Time paused_now = nic != nullptr ? nic->paused_by(now) : Time();
  Bytes deepest;
  for (LaneQueue& queue : queues) {
    paused_now += queue.pause.total_by(now);
    deepest = std::max(deepest, queue.deepest);
    // A needless write would take the line from the core that runs the switch.
    if (queue.deepest != queue.bytes) queue.deepest = queue.bytes;
  }
  peak_queue = std::max(peak_queue, deepest);
  const double sent_now = transmitter->bytes_sent_by(now);
  return {static_cast<float>(sent_now - std::exchange(bytes_sent, sent_now)),
          static_cast<float>(in_microseconds(paused_now - std::exchange(paused, paused_now))),
          static_cast<float>(deepest.count())};
}

void Sampler::follow_flows(const std::vector<FlowId>& flows, std::size_t most) {
  for (const FlowId flow : flows) {
    if (flows_.size() < most && flow_followed_.insert(flow).second) flows_.push_back(flow);
  }
}

void Sampler::take_sample(Time now) {
  Sample& sample = samples_.emplace_back();
  sample.ports.reserve(ports_.size());
  constexpr std::size_t kAhead = 12;
  for (std::size_t index = 0; index < ports_.size(); ++index) {
    const FollowedPort& later = ports_[std::min(index + kAhead, ports_.size() - 1)];
    __builtin_prefetch(later.transmitter);
    __builtin_prefetch(later.queues.data());
    sample.ports.push_back(ports_[index].read(now));
  }
  follow_news(now);
  sample.rates_gbps.reserve(flows_.size());
  for (const FlowId flow : flows_) sample.rates_gbps.push_back(rate_of(flow, now));
}

float Sampler::rate_of(FlowId id, Time now) const {
  const Flow& flow = cluster_.flow(id);
  if (flow.is_idle()) return kMissing;
  Rate rate;
  for (std::uint32_t stripe = 0; stripe < flow.stripes; ++stripe) {
    const auto& end = cluster_.connections[flow.first_connection + stripe].sending;
    rate += (now < end.allowance.holds_until ? end.allowance : end.control->allowance(now)).rate;
  }
  return static_cast<float>(in_gbps(rate) / flow.stripes);
}

void Sampler::double_interval() {
  for (std::size_t pair = 0; pair < samples_.size() / 2; ++pair) {
    const Sample first = std::move(samples_[2 * pair]);
    Sample& merged = samples_[pair] = std::move(samples_[2 * pair + 1]);
    // A port that joined half-way has no whole sample.
    merged.ports.resize(first.ports.size());
    for (std::size_t port = 0; port < first.ports.size(); ++port) {
      PortSample& sum = merged.ports[port];
      sum.wire_bytes += first.ports[port].wire_bytes;
      sum.paused_us += first.ports[port].paused_us;
      sum.queue_bytes = std::max(sum.queue_bytes, first.ports[port].queue_bytes);
    }
  }
  samples_.resize(samples_.size() / 2);
  interval_ = interval_ * 2;
}

void Sampler::finish(Time end, std::span<const std::uint32_t> first_flow_row, Outcome& outcome) {
  advance_to(end);
  if (started_) {
    take_sample(next_sample());
    outcome.series = series(first_flow_row);
  }
  for (const FollowedPort& port : ports_) {
    Bytes& peak = outcome.ports[port.id].peak_queue;
    peak = std::max(peak, port.peak_queue);
  }
}

Series Sampler::series(std::span<const std::uint32_t> first_flow_row) const {
  const std::size_t samples = samples_.size();
  Series series{.start = start_, .interval = interval_, .samples = samples};
  std::vector<std::size_t> order(ports_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t port) { return ports_[port].id; });
  for (auto* matrix : {&series.queue_bytes, &series.throughput_gbps, &series.paused_us}) {
    matrix->reserve(ports_.size() * samples);
  }
  const auto gbps_per_byte = static_cast<float>(8e-9 / in_seconds(interval_));
  for (const std::size_t port : order) {
    series.ports.push_back(ports_[port].id);
    for (const Sample& sample : samples_) {
      const PortSample value = port < sample.ports.size()
                                   ? sample.ports[port]
                                   : PortSample{kMissing, kMissing, kMissing};
      series.queue_bytes.push_back(value.queue_bytes);
      series.throughput_gbps.push_back(value.wire_bytes * gbps_per_byte);
      series.paused_us.push_back(value.paused_us);
    }
  }
  series.rate_gbps.reserve(flows_.size() * samples);
  for (std::size_t flow = 0; flow < flows_.size(); ++flow) {
    series.flows.push_back(first_flow_row[flows_[flow].server] + flows_[flow].index);
    for (const Sample& sample : samples_) {
      series.rate_gbps.push_back(flow < sample.rates_gbps.size() ? sample.rates_gbps[flow]
                                                                 : kMissing);
    }
  }
  return series;
}

}  // namespace fabricsim
