#include "models/host_stack.hpp"

#include <utility>
#include <vector>

#include "models/idle_reasons.hpp"
#include "sim/parameters/parameters.hpp"
#include "topologies/fabric.hpp"

namespace fabricsim {
namespace {

// docs/validation.md says which measurement each figure in this file comes from.
HostStack nccl_over(std::string name, Time latency, std::optional<Rate> bandwidth) {
  return {.name = std::move(name),
          .send_latency = latency / 2,
          .receive_latency = latency / 2,
          .scale_up_latency = 300_ns,
          .bandwidth = bandwidth,
          .message_gap = 220_ns,
          .launch_latency = 7_us};
}

std::vector<HostStack> presets() {
  return {nccl_over("gpudirect", 2_us, std::nullopt),
          nccl_over("rdma", 4_us, 15_GBps),
          nccl_over("tcp", 13_us, 100_Gbps),
          {.name = "ideal"}};
}

}  // namespace

void HostStack::declare(const Parameters& host) {
  *this = host.choose_named("stack", presets(), "gpudirect",
                            "The software between GPU and NIC; it sets the other defaults");

  const Limits<Time> latency{.most = 1_s};
  const Parameters stack = host.following("host.stack");
  const Parameters nic = stack.idle_if(idle::kNetworkUnused);
  nic.add("send_latency", send_latency, "From a rank's send until its NIC has the message",
          latency);
  nic.add("receive_latency", receive_latency,
          "From a message's last packet until the receiving rank has it", latency);
  stack.idle_if(idle::kNoScaleUp)
      .idle_if(idle::kScaleUpUnused)
      .add("scale_up_latency", scale_up_latency, "Software cost of a message within a server",
           latency);
  nic.add("message_gap", message_gap, "How long a NIC port idles after sending a message", latency);
  stack.idle_if(idle::kNoCollective)
      .add("launch_latency", launch_latency, "From calling a collective until its first step",
           latency);
  nic.add("bandwidth", bandwidth,
          "The most payload that a host moves through one NIC port, each way; by default the "
          "server generation's",
          {.least = 1_Mbps});
  host.idle_if(idle::kNoChannels)
      .add("channel_rate", channel_rate,
           "How fast one channel of a collective copies; by default the server generation's",
           {.least = 1_Mbps});
}

HostStack HostStack::on(const Fabric& fabric) const {
  if (is_ideal()) return *this;
  HostStack stack = *this;
  if (!bandwidth) stack.bandwidth = fabric.gpu.pcie_rate;
  if (!channel_rate) stack.channel_rate = fabric.gpu.channel_rate;
  return stack;
}

}  // namespace fabricsim
