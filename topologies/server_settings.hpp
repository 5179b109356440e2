// The keys of [topology] that describe the servers.
#pragma once

#include <optional>
#include <string>

#include "sim/parameters/parameters.hpp"
#include "topologies/gpu.hpp"

namespace fabricsim {

class Graph;
class Topology;

class ServerSettings {
 public:
  // Returns the same table, in which links have the rate of that GPU's usual NIC.
  Parameters declare_gpu(const Parameters& table);
  void declare(const Parameters& table, const Topology& topology);

  // The topology's graph, with these servers at its edge. Throws SettingError.
  Graph build(const Topology& topology) const;

 private:
  void declare_scale_up(const Parameters& table);
  std::optional<ScaleUp> scale_up(const std::optional<ScaleUp>& in_file) const;
  std::uint32_t gpus_per_nic(std::uint32_t gpus_per_server) const;
  void share_nics(Graph& graph) const;
  std::uint32_t domain(const Graph& graph) const;

  std::optional<GpuModel> gpu_;
  std::optional<Bytes> memory_;
  std::optional<Rate> memory_bandwidth_;
  std::optional<int> gpus_per_server_;
  std::optional<int> nics_per_server_;
  std::optional<int> domain_;
  std::string preset_;
  std::optional<Rate> rate_;
  std::optional<Time> delay_;
  std::optional<bool> reduces_;
  std::optional<bool> mesh_;
};

}  // namespace fabricsim
