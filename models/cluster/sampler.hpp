#pragma once

#include <set>
#include <vector>

#include "models/cluster/cluster.hpp"

namespace fabricsim {

// Reads ports and flows between windows. Its memory is fixed: when the samples run out, each pair
// becomes one and the interval doubles.
class Sampler {
 public:
  explicit Sampler(Cluster& cluster);

  // Call before each window with the time at which it begins. Returns the time at which it must
  // end.
  Time advance_to(Time now);

  // Adds the series, and the peaks that sampling took from the queues. `first_flow_row` is that of
  // each server in Outcome::flows.
  void finish(Time end, std::span<const std::uint32_t> first_flow_row, Outcome& outcome);

 private:
  struct PortSample {
    float wire_bytes;
    float paused_us;
    float queue_bytes;
  };

  struct Sample {
    std::vector<PortSample> ports;
    std::vector<float> rates_gbps;
  };

  // It points straight at the port's state, since finding that would cost more than reading it.
  struct FollowedPort {
    PortId id;
    const Transmitter* transmitter;
    std::span<LaneQueue> queues;  // of a switch
    const Nic* nic = nullptr;     // or else this
    double bytes_sent = 0;
    Time paused;
    Bytes peak_queue;

    // What has happened since the last reading.
    PortSample read(Time now);
  };

  Time next_sample() const { return start_ + interval_ * (samples_.size() + 1); }

  void follow_news(Time now);
  void follow_port(PortId port, Time now);
  void follow_flows(const std::vector<FlowId>& flows, std::size_t most);
  void take_sample(Time now);
  float rate_of(FlowId id, Time now) const;
  void double_interval();
  Series series(std::span<const std::uint32_t> first_flow_row) const;

  Cluster& cluster_;
  const RecordingSettings& settings_;
  std::size_t most_samples_;  // even, so that they pair off
  bool started_ = false;
  Time start_;
  Time interval_;
  std::vector<FollowedPort> ports_;
  std::vector<bool> port_followed_;
  std::vector<FlowId> flows_;
  std::set<FlowId> flow_followed_;
  std::vector<Sample> samples_;
};

}  // namespace fabricsim
