#include "sim/parameters/parameters.hpp"

#include <algorithm>
#include <filesystem>

#include <fmt/core.h>

#include "sim/text/text.hpp"

namespace fabricsim {

Parameters::Parameters(Settings& settings, std::string table)
    : settings_(&settings), table_(std::move(table)) {}

Parameters Parameters::table(std::string name) const {
  Parameters other = *this;
  other.table_ = std::move(name);
  return other;
}

Parameters Parameters::when(bool holds, const std::string& gate, std::string state) const {
  Parameters inner = *this;
  inner.scope_.conditions.push_back({without_index(gate), std::move(state), holds});
  return inner;
}

Parameters Parameters::idle_if(std::string_view because, std::function<bool()> holds) const {
  Parameters inner = *this;
  inner.scope_.idle_cases.push_back({because, std::move(holds)});
  return inner;
}

Parameters Parameters::following(std::string leader) const {
  Parameters inner = *this;
  inner.scope_.default_follows = std::move(leader);
  return inner;
}

Parameters Parameters::with_default(std::string_view name, Value value) const {
  Parameters inner = *this;
  inner.other_default_ = {key(name), std::move(value)};
  return inner;
}

std::string Parameters::key(std::string_view name) const {
  return table_.empty() ? std::string(name) : fmt::format("{}.{}", table_, name);
}

bool Parameters::is_present() const {
  const auto first = settings_->given().lower_bound(key(""));
  return first != settings_->given().end() && first->first.starts_with(key(""));
}

void Parameters::add_file(std::string_view name, std::string& path, std::string_view help,
                          bool required, const std::vector<std::string>& endings) const {
  Declaration declaration = describe(name, "path", help, required);
  declaration.names_file = true;
  if (const auto text = given_text(name)) {
    const std::filesystem::path directory = settings_->find(declaration.key)->directory;
    path = (std::filesystem::current_path() / directory / *text).string();
    std::error_code error;
    for (const std::string& ending : endings) {
      if (std::filesystem::is_regular_file(path, error)) break;
      if (std::filesystem::exists(path + ending, error)) path += ending;
    }
    const std::filesystem::path found = std::filesystem::canonical(path, error);
    if (error || !std::filesystem::is_regular_file(found)) {
      throw SettingError(declaration.key,
                         fmt::format("there is no file {}; a path is relative to the file that "
                                     "names it",
                                     path));
    }
    path = found.string();
    declaration.value = Value{path};
  }
  settings_->declare(std::move(declaration));
}

std::size_t Parameters::choose_word(std::string_view name, const std::vector<std::string>& words,
                                    std::string_view default_word, std::string_view help) const {
  const bool guess = default_word.empty() && (settings_->browsing() || !in_force());
  const Setting* setting = given(name);
  const bool is_flag = setting != nullptr && std::holds_alternative<bool>(setting->value.data);
  const std::string word =
      is_flag ? to_text(setting->value)
              : given_text(name).value_or(guess ? words.at(0) : std::string(default_word));
  const auto chosen = std::ranges::find(words, lower_case(trimmed(word)), lower_case);
  if (chosen == words.end()) {
    std::string problem = word.empty() ? "missing" : fmt::format("'{}' is unknown", word);
    if (const std::string nearest = nearest_word(word, words); is_near(word, nearest))
      problem += fmt::format(" (nearest: '{}')", nearest);
    throw SettingError(key(name), fmt::format("{}; choose {}", problem, one_of(words)));
  }
  Declaration declaration = describe(name, "choice", help, default_word.empty());
  declaration.words = words;
  declaration.value = Value{*chosen};
  if (!default_word.empty()) declaration.default_value = Value{std::string(default_word)};
  settings_->declare(std::move(declaration));
  return static_cast<std::size_t>(chosen - words.begin());
}

void Parameters::forbid(std::string_view name, std::string_view because) const {
  if (is_set(name))
    throw SettingError(key(name), fmt::format("has no effect {}; remove it", because));
}

void Parameters::forbid_undeclared(std::string_view because) const {
  const std::string prefix = key("");
  for (const auto& [set, setting] : settings_->given()) {
    if (set.starts_with(prefix) && !settings_->is_declared(set))
      forbid(set.substr(prefix.size()), because);
  }
}

Declaration Parameters::describe(std::string_view name, std::string type, std::string_view help,
                                 bool required) const {
  return {.key = key(name),
          .type = std::move(type),
          .help = std::string(help),
          .required = required,
          .scope = scope_};
}

void Parameters::for_each_model(
    std::string_view name, const std::vector<std::string>& models, std::size_t chosen,
    const std::function<void(std::size_t, const Parameters&)>& declare) const {
  for (std::size_t each = 0; each < models.size(); ++each) {
    if (each != chosen && !settings_->browsing()) continue;
    Parameters its = when(each == chosen && in_force(), key(name), models[each]).following("");
    if (settings_->browsing()) its.scope_.conditions.back().models = models;
    try {
      declare(each, its);
    } catch (const InputError&) {
      // One that is not chosen reads no settings, and may well refuse its bare defaults.
      if (its.in_force()) throw;
    }
  }
}

const Setting* Parameters::given(std::string_view name) const {
  return in_force() ? settings_->find(key(name)) : nullptr;
}

std::optional<std::string> Parameters::given_text(std::string_view name) const {
  const Setting* setting = given(name);
  if (setting == nullptr) return std::nullopt;
  try {
    return ValueType<std::string>::read(setting->value);
  } catch (const InputError& error) {
    throw SettingError(key(name), error.what());
  }
}

}  // namespace fabricsim
