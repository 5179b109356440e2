#include "experiments/config/experiment_file.hpp"

#include <algorithm>
#include <filesystem>

#include <fmt/core.h>
#include <toml++/toml.h>

#include "sim/text/text.hpp"
#include "sim/text/text_file.hpp"

namespace fabricsim {
namespace {

constexpr std::string_view kSweep = "sweep.";

std::optional<Value> to_value(const toml::node& node) {
  if (const auto* flag = node.as_boolean()) return Value{flag->get()};
  if (const auto* whole = node.as_integer()) return Value{whole->get()};
  if (const auto* number = node.as_floating_point()) return Value{number->get()};
  if (const auto* text = node.as_string()) return Value{text->get()};
  if (!node.is_array()) return std::nullopt;
  Value::List items;
  for (const toml::node& item : *node.as_array()) {
    const auto value = to_value(item);
    if (!value) return std::nullopt;
    items.push_back(*value);
  }
  return Value{items};
}

using Leaf = std::pair<std::string, const toml::node*>;

void flatten(const std::string& key, const toml::node& node, std::vector<Leaf>& leaves) {
  if (const auto* table = node.as_table()) {
    for (const auto& [name, child] : *table) {
      const bool lone_table =
          (key == "job" || key == "fault") && !is_table_index(name.str());  // [job] for [[job]]
      const std::string prefix = key.empty() ? "" : key + (lone_table ? ".0." : ".");
      flatten(prefix + std::string(name.str()), child, leaves);
    }
  } else if (node.is_array_of_tables()) {
    int index = 0;
    for (const toml::node& item : *node.as_array()) {
      const std::string item_key = fmt::format("{}.{}", key, index++);
      if (item.as_table()->empty()) leaves.emplace_back(item_key, &item);
      flatten(item_key, item, leaves);
    }
  } else {
    leaves.emplace_back(key, &node);
  }
}

toml::table parse_toml(std::string_view text, const std::string& source) {
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    throw InputError(fmt::format(
        "{}:{}: not valid TOML: {}. Write one key = value a line, each key once, with text and "
        "quantities in straight quotes, as in size = \"4MiB\"",
        source, error.source().begin.line, error.description()));
  }
}

// Splits at the commas that no bracket encloses.
Value parse_typed_list(std::string_view inside) {
  Value::List items;
  int depth = 0;
  std::size_t start = 0;
  for (std::size_t at = 0; at <= inside.size(); ++at) {
    const char letter = at < inside.size() ? inside[at] : ',';
    if (letter == '[') ++depth;
    if (letter == ']') --depth;
    if (letter != ',' || (depth != 0 && at < inside.size())) continue;
    items.push_back(parse_typed_value(inside.substr(start, at - start)));
    start = at + 1;
  }
  return {items};
}

}  // namespace

void ExperimentFile::set(std::string_view assignment) {
  const std::size_t equals = assignment.find('=');
  const std::string key(trimmed(assignment.substr(0, equals)));
  if (equals == std::string_view::npos || key.empty()) {
    throw InputError(
        fmt::format("--set {}: write key=value, as in --set job.0.size=4MiB", assignment));
  }
  const std::string_view text = trimmed(assignment.substr(equals + 1));
  const Setting setting{.value = parse_typed_value(text), .place = "--set"};
  bool was_set = false;
  if (key.starts_with(kSweep)) {
    const std::string axis = key.substr(kSweep.size());
    was_set = std::erase_if(sweep, [&](const auto& entry) {
                return entry.first == axis || entry.first.starts_with(axis + ".");
              }) > 0;
    if (text.starts_with('{')) {
      for (const auto& [field, given] :
           parse_experiment(fmt::format("sweep.v = {}", text), {}, "--set").sweep) {
        sweep.emplace_back(axis + field.substr(1), Setting{.value = given.value, .place = "--set"});
      }
    } else if (!text.empty()) {
      sweep.emplace_back(axis, setting);
    }
  } else {
    was_set = settings.remove(key);
    if (!text.empty()) settings.set(key, setting);
  }
  if (text.empty() && !was_set) {
    throw InputError(fmt::format(
        "--set {}: an empty value removes a key, but this one is not set; give a value", key));
  }
}

ExperimentFile read_experiment_file(const std::string& path,
                                    const std::vector<std::string>& assignments) {
  std::error_code error;
  if (!std::filesystem::exists(path, error) || std::filesystem::is_directory(path)) {
    throw InputError(fmt::format(
        "{}: no such file; name an experiment, or get one from 'fabricsim example'", path));
  }
  return parse_experiment(TextFile(path).text(), assignments, path);
}

ExperimentFile parse_experiment(std::string_view text, const std::vector<std::string>& assignments,
                                const std::string& source) {
  const toml::table root = parse_toml(text, source);
  std::vector<Leaf> leaves;
  flatten("", root, leaves);
  std::ranges::stable_sort(leaves, {}, [](const Leaf& leaf) {
    return std::pair(leaf.second->source().begin.line, leaf.second->source().begin.column);
  });

  ExperimentFile file{.settings = Settings(source)};
  const std::string directory = std::filesystem::path(source).parent_path().string();
  for (const auto& [key, node] : leaves) {
    const std::string place = fmt::format("{}:{}", source, node->source().begin.line);
    const auto refuse = [&, &key = key](std::string_view problem) {
      throw InputError(fmt::format("{}: {}: {}", place, key, problem));
    };
    if (node->is_table()) refuse("this table is empty; fill it in or remove it");
    const auto value = to_value(*node);
    if (!value) refuse("expected a number, true, false, text in quotes, or a list of these");
    if (file.settings.find(key) != nullptr) refuse("given twice; remove one");
    const Setting setting{*value, place, directory};
    if (key.starts_with(kSweep)) {
      file.sweep.emplace_back(key.substr(kSweep.size()), setting);
    } else {
      file.settings.set(key, setting);
    }
  }
  for (const std::string& assignment : assignments) file.set(assignment);
  return file;
}

Value parse_typed_value(std::string_view text) {
  const std::string bare(trimmed(text));
  const std::string lower = lower_case(bare);
  if (lower == "true" || lower == "false") return {lower == "true"};
  // TOML would drop what follows a # or a line break.
  if (bare.starts_with('"') || bare.find_first_of("#\n") == std::string::npos) {
    try {
      const std::string zero = bare.starts_with('.') ? "0" : "";
      if (const auto value = to_value(*toml::parse("v = " + zero + bare).get("v"))) return *value;
    } catch (const toml::parse_error&) {  // NOLINT(bugprone-empty-catch): then it is bare text
    }
  }
  if (bare.starts_with('[') && bare.ends_with(']')) {
    return parse_typed_list(std::string_view(bare).substr(1, bare.size() - 2));
  }
  return {bare};
}

}  // namespace fabricsim
