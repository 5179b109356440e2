// What jobs send in one step, found without simulating.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "experiments/config/setup.hpp"

namespace fabricsim {

// Payload bytes that a rank sends in a step.
struct PartTotals {
  std::string name;
  double mean = 0;
  double most = 0;
  double mean_between_servers = 0;
};

struct JobTraffic {
  std::string name;
  std::string description;
  std::vector<HostId> hosts;
  Time alpha_beta;
  Time lower_bound;  // on this fabric, as its links are
  NamedTimes breakdown;
  NamedTimes computation;
  std::vector<JobFigure> figures;  // if a step took its α-β time
  std::vector<PartTotals> parts;
  std::vector<FlowDemand> matrix;  // a row for each pair of ranks that talk, in order
  double hotspot_factor;           // the busiest sender's bytes over the mean
  double incast_factor;            // the same for receivers
  double busiest_nic_bytes;        // in its busier direction

  // For the target: the payload rate of a NIC at which the α-β time meets it, or NaN if none does.
  double needed_gbps;
  Time fastest;  // the α-β time with no limit to that rate

  // Empty if no part sends anything.
  std::string dominant(double PartTotals::* measure) const;
};

struct TrafficReport {
  std::optional<Time> target;
  std::vector<JobTraffic> jobs;

  // Throws an InputError.
  TrafficReport(const Setup& setup, const Catalog& catalog, std::optional<Time> target);
};

std::string traffic_text(const TrafficReport& report);
std::string traffic_json(const TrafficReport& report);

// With the columns src, dst and size, so that a `flows` job can read it.
std::string matrix_csv(const TrafficReport& report);

// Whether a file that starts so could be one of those, and is not a list that someone typed.
bool is_matrix_csv(std::string_view head);

}  // namespace fabricsim
