#include "models/workloads/host_list.hpp"

#include <unordered_map>

#include <fmt/core.h>

#include "sim/errors.hpp"
#include "sim/text/text.hpp"
#include "sim/text/text_file.hpp"

namespace fabricsim {
namespace {

using HostRange = std::pair<std::int64_t, std::int64_t>;  // the first and the last

// "A" or "A-B", where `host_of` knows A and B. A name may itself have dashes.
template <class HostOf>
std::optional<HostRange> rising_range(std::string_view text, HostOf host_of) {
  if (const auto only = host_of(text)) return HostRange(*only, *only);
  for (auto dash = text.find('-'); dash != text.npos; dash = text.find('-', dash + 1)) {
    const auto first = host_of(text.substr(0, dash));
    const auto last = host_of(text.substr(dash + 1));
    if (first && last && *first <= *last) return HostRange(*first, *last);
  }
  return std::nullopt;
}

class HostNames {
 public:
  explicit HostNames(const Fabric& fabric) {
    for (HostId host = 0; host < fabric.hosts; ++host) {
      // A bare number is a place, so the host that a file calls 7 is host7 here.
      const std::string name = fabric.node_name(host);
      names_.push_back(parse_number<std::int64_t>(name) ? "host" + name : name);
      hosts_.emplace(names_.back(), host);
    }
  }

  HostRange range(const std::string& text) const {
    const auto found = rising_range(text, [&](std::string_view name) {
      const auto host = hosts_.find(std::string(trimmed(name)));
      return host == hosts_.end() ? std::nullopt : std::optional(host->second);
    });
    if (found) return *found;
    throw InputError(fmt::format(
        R"('{:.60}' is no host, nor a rising range such as "0-63"; the nearest name is '{}')", text,
        nearest_word(text, names_)));
  }

 private:
  std::vector<std::string> names_;
  std::unordered_map<std::string, HostId> hosts_;
};

}  // namespace

HostList ValueType<HostList>::read(const Value& value) {
  const auto* items = std::get_if<Value::List>(&value.data);
  if (items != nullptr && items->empty()) throw InputError("is empty; list a host");
  HostList list;
  for (const std::string& text :
       split_list(items != nullptr ? joined(*items, ",", bare_text) : bare_text(value))) {
    const auto places = rising_range(text, parse_number<std::int64_t>);
    if (!places || places->first < 0) {
      list.entries.push_back({text});
      continue;
    }
    const auto [first, last] = *places;
    if (last >= kMostHosts || std::ssize(list.entries) + last - first >= kMostHosts)
      throw InputError(fmt::format("a fabric has at most {} hosts", with_commas(kMostHosts)));
    for (std::int64_t place = first; place <= last; ++place) list.entries.push_back({place});
  }
  return list;
}

std::vector<HostId> HostList::on(const Fabric& fabric) const {
  const HostNames names(fabric);
  std::vector<HostId> hosts;
  std::vector<bool> taken(fabric.hosts);
  for (const Value& entry : entries) {
    const auto* place = std::get_if<std::int64_t>(&entry.data);
    const auto [first, last] =
        place != nullptr ? HostRange(*place, *place) : names.range(bare_text(entry));
    if (last >= fabric.hosts) {
      throw InputError(fmt::format(
          "there is no host {}; numbers run from 0 to {}, and the last has the name '{}'", last,
          fabric.hosts - 1, fabric.node_name(fabric.hosts - 1)));
    }
    for (HostId host = first; host <= last; ++host) {
      if (taken[host]) {
        throw InputError(fabric.node_name(host) + " is listed twice; give each rank its own");
      }
      taken[host] = true;
      hosts.push_back(host);
    }
  }
  return hosts;
}

}  // namespace fabricsim
