#include "models/workloads/traces/chakra_groups.hpp"

#include <set>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "sim/text/text_file.hpp"
#include "topologies/fabric.hpp"

namespace fabricsim {
namespace {

nlohmann::json parse_shallow_json(std::string_view text) {
  static constexpr int kDeepest = 16;
  try {
    return nlohmann::json::parse(text, [](int depth, auto /*event*/, auto& /*value*/) {
      if (depth > kDeepest) throw InputError(fmt::format("it nests more than {} deep", kDeepest));
      return true;
    });
  } catch (const nlohmann::json::exception& problem) {
    const std::string_view what = problem.what();
    throw InputError(fmt::format("it is not JSON:{:.200}", what.substr(what.find(']') + 1)));
  }
}

std::vector<RankId> members_of(const std::string& name, const nlohmann::json& list) {
  const auto refuse = [&] {
    throw InputError(fmt::format("group '{:.40}' must be a list of distinct ranks", name));
  };
  if (!list.is_array()) refuse();
  std::vector<RankId> ranks;
  for (const nlohmann::json& rank : list) {
    if (!rank.is_number_unsigned() || rank.get<std::uint64_t>() >= kMostHosts) refuse();
    ranks.push_back(rank.get<RankId>());
  }
  if (std::set(ranks.begin(), ranks.end()).size() < ranks.size()) refuse();
  return ranks;
}

}  // namespace

ProcessGroups read_process_groups(const std::string& path) {
  const TextFile file(path);
  try {
    const nlohmann::json object = parse_shallow_json(file.text());
    if (!object.is_object()) throw InputError(R"(write groups as {"1": [0, 1, 2, 3]})");
    ProcessGroups groups;
    for (const auto& item : object.items())
      groups[item.key()] = members_of(item.key(), item.value());
    return groups;
  } catch (const InputError& problem) {
    throw InputError(fmt::format("{}: {}", path, problem.what()));
  }
}

ProcessGroups process_groups_in(std::string_view inputs) {
  const std::size_t first = inputs.find("[{");
  const std::size_t last = inputs.rfind("}]");
  if (last == std::string_view::npos || first > last)
    throw InputError("it holds no list of groups");
  ProcessGroups groups;
  for (const nlohmann::json& group : parse_shallow_json(inputs.substr(first, last + 2 - first))) {
    if (!group.contains("pg_name") || !group.contains("ranks")) {
      throw InputError("each group needs pg_name and ranks");
    }
    const nlohmann::json& written = group["pg_name"];
    const std::string name = written.is_string() ? written.get<std::string>() : written.dump();
    groups[name] = members_of(name, group["ranks"]);
  }
  return groups;
}

}  // namespace fabricsim
