#include "sim/parameters/parameters.hpp"

#include <algorithm>
#include <filesystem>

#include <fmt/core.h>

#include "sim/text/text.hpp"

namespace fabricsim {

std::string Parameters::key(std::string_view name) const {
  return table_.empty() ? std::string(name) : fmt::format("{}.{}", table_, name);
}

bool Parameters::is_present() const {
  const auto first = settings_->given().lower_bound(key(""));
  return first != settings_->given().end() && first->first.starts_with(key(""));
}

void Parameters::add_file(std::string_view name, std::string& path, std::string_view help,
                          bool required, const std::vector<std::string>& endings) const {
  Declaration declaration{.key = key(name),
                          .type = "path",
                          .help = std::string(help),
                          .required = required,
                          .names_file = true};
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
  const bool guess = default_word.empty() && settings_->browsing();
  const std::string word =
      given_text(name).value_or(guess ? words.at(0) : std::string(default_word));
  const auto chosen = std::ranges::find(words, lower_case(trimmed(word)), lower_case);
  if (chosen == words.end()) {
    const std::string problem = word.empty() ? "missing"
                                             : fmt::format("'{}' is unknown (nearest: '{}')", word,
                                                           nearest_word(word, words));
    throw SettingError(key(name), fmt::format("{}; choose {}", problem, one_of(words)));
  }
  Declaration declaration{.key = key(name),
                          .type = "choice",
                          .help = std::string(help),
                          .range = one_of(words),
                          .value = Value{*chosen},
                          .required = default_word.empty(),
                          .choices = words};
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
  for (const auto& [given, setting] : settings_->given()) {
    if (given.starts_with(prefix) && !settings_->is_declared(given)) {
      forbid(given.substr(prefix.size()), because);
    }
  }
}

std::string Parameters::range_in_words(const std::optional<Value>& least,
                                       const std::optional<Value>& most, std::string_view word) {
  std::vector<std::string> options;
  if (least && most) {
    options.push_back(fmt::format("from {} to {}", to_text(*least), to_text(*most)));
  } else if (least || most) {
    options.push_back(
        fmt::format("at {} {}", least ? "least" : "most", to_text(least ? *least : *most)));
  }
  if (!word.empty()) options.push_back(fmt::format("\"{}\"", word));
  return one_of(options);
}

std::optional<std::string> Parameters::given_text(std::string_view name) const {
  const Setting* setting = settings_->find(key(name));
  if (setting == nullptr) return std::nullopt;
  try {
    return ValueType<std::string>::read(setting->value);
  } catch (const InputError& error) {
    throw SettingError(key(name), error.what());
  }
}

}  // namespace fabricsim
