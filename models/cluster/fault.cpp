#include "models/cluster/fault.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "sim/text.hpp"

namespace fabricsim {
namespace {

constexpr Limits<Time> kSpan{
    .least = 1_ps, .most = 100'000_s, .word = "forever", .word_means = kNever};

}  // namespace

bool FaultPlan::loses_packets() const {
  return std::ranges::any_of(losses, [&](const auto& loss) {
    return std::ranges::none_of(detours, [&](const Detour& detour) {
      return detour.port == loss.first && detour.start == Time() && detour.end >= loss.second.end;
    });
  });
}

void Fault::declare(const Parameters& table) {
  key_prefix_ = table.key("");
  table.add("start", start_, "When the fault begins", {.most = kSpan.most});
  table.add("duration", duration_, "How long it lasts", kSpan);
  declare_own(table);
}

std::string Fault::description() const {
  return what() + (start_ == Time() ? "" : " from " + readable(start_)) +
         (duration_ == kNever ? "" : " for " + readable(duration_));
}

NodeId Fault::node_named(const Fabric& fabric, const std::string& name,
                         std::string_view setting) const {
  const std::string wanted = lower_case(trimmed(name));
  std::vector<std::string> names;
  for (NodeId node = 0; node < fabric.nodes.size(); ++node) {
    if (names.emplace_back(fabric.node_name(node)) == wanted) return node;
  }
  throw SettingError(key(setting), fmt::format("the fabric has no '{}'; the nearest name is '{}'",
                                               name, nearest_word(name, names)));
}

}  // namespace fabricsim
