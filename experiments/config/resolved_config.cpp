#include "experiments/config/resolved_config.hpp"

#include <map>

#include <fmt/core.h>

namespace fabricsim {
namespace {

// "job.0.size" is "size" in the table "job.0", and "seed" is in the table "".
std::pair<std::string, std::string> split_table(const std::string& key) {
  std::size_t dot = key.find('.');
  if (dot == std::string::npos) return {"", key};
  const std::size_t next = key.find('.', dot + 1);
  if (next != std::string::npos && is_table_index(key.substr(dot + 1, next - dot - 1))) dot = next;
  return {key.substr(0, dot), key.substr(dot + 1)};
}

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
