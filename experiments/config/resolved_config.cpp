#include "experiments/config/resolved_config.hpp"

#include <map>

#include <fmt/core.h>

namespace fabricsim {
namespace {

std::string table_header(const std::string& table) {
  if (table.empty()) return "";
  const std::size_t dot = table.find('.');
  return dot == std::string::npos ? fmt::format("\n[{}]\n", table)
                                  : fmt::format("\n[[{}]]\n", table.substr(0, dot));
}

}  // namespace

std::string resolved_config(const Settings& settings) {
  std::vector<std::string> tables{""};
  std::map<std::string, std::string> lines;
  for (const Declaration& declaration : settings.declarations()) {
    if (!declaration.value) continue;
    const auto [table, name] = split_table(declaration.key);
    if (!table.empty() && !lines.contains(table)) tables.push_back(table);
    lines[table] += fmt::format("{} = {}\n", name, to_text(*declaration.value));
  }
  std::string text;
  for (const std::string& table : tables) text += table_header(table) + lines[table];
  return text;
}

}  // namespace fabricsim
