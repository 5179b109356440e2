#include "sim/parameters/settings.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "sim/text/text.hpp"

namespace fabricsim {
namespace {

std::string_view last_part(std::string_view key) { return key.substr(key.rfind('.') + 1); }

// "fault.1." of "fault.1.delay"; empty if the key is not in such a table.
std::string numbered_table(const std::string& key) {
  const std::string table = split_table(key).first;
  const std::size_t dot = table.find('.');
  return dot != std::string::npos && table[dot + 1] != '0' ? table + "." : "";
}

// A right name in the wrong table is likelier than a misspelling of some other name.
std::string nearest_key(const std::string& key, const std::vector<std::string>& valid) {
  std::vector<std::string> same_name = valid;
  std::erase_if(same_name, [&](const auto& other) { return last_part(other) != last_part(key); });
  return nearest_word(key, same_name.empty() ? valid : same_name);
}

}  // namespace

const Setting* Settings::find(const std::string& key) const {
  const auto found = given_.find(key);
  return found == given_.end() ? nullptr : &found->second;
}

Settings Settings::undeclared() const {
  Settings fresh = *this;
  fresh.declarations_.clear();
  fresh.declared_.clear();
  return fresh;
}

void Settings::declare(Declaration declaration) {
  declared_.insert(declaration.key);
  declarations_.push_back(std::move(declaration));
}

void Settings::check_keys() const {
  for (const auto& [key, setting] : given_) {
    if (is_declared(key)) continue;
    const std::vector<std::string> valid(declared_.begin(), declared_.end());
    if (const std::string table = numbered_table(key);
        !table.empty() && std::ranges::none_of(valid, [&](const std::string& other) {
          return other.starts_with(table);
        })) {
      throw SettingError(key, "such tables count from 0, and the one before this is missing");
    }
    throw SettingError(
        key, fmt::format("unknown key; the nearest valid one is '{}'", nearest_key(key, valid)));
  }
  for (const Declaration& declaration : declarations_) {
    if (!declaration.required || declaration.value) continue;
    throw SettingError(declaration.key,
                       fmt::format("missing; add it ({}): {}", declaration.type, declaration.help));
  }
}

InputError Settings::locate(const SettingError& error) const {
  const Setting* setting = find(error.key());
  const std::string& place = setting != nullptr ? setting->place : source_;
  return InputError(
      fmt::format("{}{}{}: {}", place, place.empty() ? "" : ": ", error.key(), error.what()));
}

bool is_table_index(std::string_view part) {
  return !part.empty() && part.find_first_not_of("0123456789") == std::string_view::npos;
}

std::pair<std::string, std::string> split_table(const std::string& key) {
  std::size_t dot = key.find('.');
  if (dot == std::string::npos) return {"", key};
  const std::size_t next = key.find('.', dot + 1);
  if (next != std::string::npos && is_table_index(key.substr(dot + 1, next - dot - 1))) dot = next;
  return {key.substr(0, dot), key.substr(dot + 1)};
}

}  // namespace fabricsim
