#include "models/network/switch_settings.hpp"

#include <fmt/core.h>

#include "models/idle_reasons.hpp"
#include "sim/parameters/parameters.hpp"

namespace fabricsim {
namespace {

const std::string kOrCells = ". May be in cells, as \"400cells\"";
const std::string kOrByRate = ". May be a list of [link rate, value]";

constexpr Bytes kLargestBuffer = 1024_GiB;

struct SwitchPreset {
  std::optional<Bytes> buffer;
  Bytes cell;
};

void check_range(const Parameters& table, const char* key, const ByRate<double>& given,
                 double least, double most) {
  for (const auto& [rate, value] : given.values) {
    if (value >= least && value <= most) continue;
    throw SettingError(table.key(key), fmt::format("{} is out of range; it must be from {} to {}",
                                                   value, least, most));
  }
}

}  // namespace

void PfcSettings::declare(const Parameters& table, bool static_buffers) {
  table.following("transport.protocol")
      .add("enabled", enabled, "Pause senders rather than drop their packets");
  const Parameters pfc = table.when(enabled, "pfc.enabled", "true");
  pfc.add("headroom", headroom,
          "Room for what arrives after XOFF, for each port and lane. By default, enough for the "
          "link's rate and delay and the MTU" +
              kOrCells + kOrByRate);
  const Parameters per_port = pfc.when(static_buffers, "switch.buffer_per_port", "set");
  per_port.add(
      "xoff", xoff,
      "With switch.buffer_per_port: pause above this. By default, the buffer less the headroom" +
          kOrCells);
  per_port.add(
      "xon", xon,
      "With switch.buffer_per_port: resume at this. By default, two frames below xoff" + kOrCells);
  pfc.when(!static_buffers, "switch.buffer_per_port", "not set")
      .add("xon_offset", xon_offset,
           "Resume this far below the dynamic threshold. By default, two frames" + kOrCells);
  pfc.add("quanta", quanta, "Length of a pause in 512-bit times. It is refreshed half-way",
          {1, 65535});
  pfc.add("watchdog", watchdog, "Drop a queue that has been paused this long; SONiC uses 200ms",
          {1_us, 1000_s, "off", kNever});
  pfc.when(watchdog != kNever, "pfc.watchdog", "set")
      .add("watchdog_restore", watchdog_restore,
           "How long such a queue then drops what it cannot send. By default, as pfc.watchdog",
           {.most = 1000_s});
}

void EcnSettings::declare(const Parameters& table) {
  table.following("transport.protocol")
      .add("enabled", enabled, "Mark packets that leave a long queue");
  const Parameters ecn = table.when(enabled, "ecn.enabled", "true").idle_if(idle::kMarksIgnored);
  ecn.add("kmin", kmin,
          "Marking starts above this queue. The default suits the congestion control: for DCQCN, 4 "
          "KB for each Gb/s of the port. If only one threshold is set and it passes the other's "
          "default, that keeps its usual ratio to it" +
              kOrCells + kOrByRate);
  ecn.add(
      "kmax", kmax,
      "All is marked above this queue. For DCQCN the default is 16 KB for each Gb/s of the port" +
          kOrCells + kOrByRate);
  pmax = ByRate<double>::always(defaults.pmax);
  ecn.following("transport.congestion_control")
      .add("pmax", pmax, "Marking probability at kmax, from 0 to 1" + kOrByRate);
  check_range(ecn, "pmax", pmax, 0, 1);
}

void ClassSettings::declare(const Parameters& classes) {
  classes.choose("scheduling", strict, {{"weighted", false}, {"strict", true}},
                 "How a port serves the jobs' classes. With strict, the highest class goes first");
  classes.when(!strict, "classes.scheduling", "weighted")
      .add("weights", weights,
           "The share of a busy port for each class in use, lowest first, from 1 to 1000. By "
           "default, equal");
  for (const int weight : weights.value_or(std::vector<int>())) {
    if (weight < 1 || weight > 1000)
      throw SettingError(classes.key("weights"), "each must be from 1 to 1000");
  }
}

void SwitchSettings::declare(const Parameters& top_level) {
  const Parameters table = top_level.table("switch");
  table.add("latency", latency, "Pipeline delay of each switch", {.most = 1_ms});
  declare_buffer(table);
  pfc.declare(top_level.table("pfc").when(!credits, "transport.protocol",
                                          "not infiniband (which uses credits)"),
              buffer_per_port.has_value());
  if (trims && pfc.enabled) {
    throw SettingError("pfc.enabled",
                       "a switch that pauses its senders has nothing to trim; set switch.trimming "
                       "= false as well");
  }
  ecn.declare(top_level.table("ecn"));
  classes.declare(top_level.table("classes").idle_if(idle::kOneClass));
}

void SwitchSettings::declare_buffer(const Parameters& table) {
  table.add(
      "buffer_per_port", buffer_per_port,
      "A static buffer for each port, in place of the shared one. By default, with credits, twice "
      "what the "
      "link holds in a round trip, and with trimming, the longest path's bandwidth-delay product",
      {1_B, kLargestBuffer});
  const Parameters ethernet = table.when(!credits, "transport.protocol", "not infiniband");
  ethernet.following("transport.protocol")
      .add("trimming", trims,
           "Forward the header of a packet that finds its queue full, in place of a drop");

  // The buffers are SONiC's ingress pools, to which lossless traffic is charged.
  const SwitchPreset presets[] = {{buffer, cell}, {166'115'492_B, 254_B}, {67'737'959_B, 192_B}};
  const SwitchPreset& preset =
      presets[ethernet.choose_word("preset", {"none", "tomahawk5", "spectrum4"}, "none",
                                   "A chip, which sets the defaults of buffer and cell")];
  cell = preset.cell;
  ethernet.following("switch.preset")
      .add("cell", cell, "A frame takes a whole number of these in the buffer", {1_B, 4_KiB});
  const Parameters shared = ethernet.when(!buffer_per_port, "switch.buffer_per_port", "not set");
  if (shared.in_force()) buffer = preset.buffer;
  shared.following("switch.preset")
      .add("buffer", buffer,
           "Each switch's whole buffer. By default, every port's headroom and reserve, and a "
           "pool that lets all ports at once pass the default ecn.kmin before PFC fires",
           {1_B, kLargestBuffer, "unlimited", kUnlimited});
  const Parameters pool =
      shared.when(!trims || buffer, "switch.trimming", "false (or `switch.buffer` is set)");
  pool.add("reserve", reserve,
           "Buffer kept for each port and lane. By default, one frame" + kOrCells);
  pool.add("alpha", alpha,
           "Dynamic threshold: a queue may hold this times the free pool, from 1/1024 to 1024" +
               kOrByRate);
  check_range(table, "alpha", alpha, 1.0 / 1024, 1024);
}

}  // namespace fabricsim
