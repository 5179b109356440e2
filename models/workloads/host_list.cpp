#include "models/workloads/host_list.hpp"

#include <fmt/core.h>

#include "sim/errors.hpp"
#include "sim/text/text.hpp"
#include "sim/text/text_file.hpp"
#include "topologies/fabric.hpp"

namespace fabricsim {

HostList ValueType<HostList>::read(const Value& value) {
  const auto* items = std::get_if<Value::List>(&value.data);
  HostList list;
  for (const std::string& range :
       split_list(items != nullptr ? joined(*items, ",", bare_text) : bare_text(value))) {
    const std::size_t dash = range.find('-', 1);
    const auto first = parse_number<std::int64_t>(trimmed(range.substr(0, dash)));
    const auto last = dash == std::string::npos
                          ? first
                          : parse_number<std::int64_t>(trimmed(range.substr(dash + 1)));
    if (!first || !last || *first < 0 || *last < *first) {
      throw InputError(
          fmt::format(R"('{}' is not a host's number, or a rising range such as "0-63")", range));
    }
    if (*last >= kMostHosts || std::ssize(list.hosts) + *last - *first >= kMostHosts)
      throw InputError(fmt::format("a fabric has at most {} hosts", with_commas(kMostHosts)));
    for (auto host = static_cast<int>(*first); host <= *last; ++host) list.hosts.push_back(host);
  }
  return list;
}

}  // namespace fabricsim
