// A model declares each parameter once, by binding a field to a key:
//
//   void Ecn::declare(Parameters parameters) {
//     parameters.add("pmax", pmax, "Marking probability at kmax", {0.0, 1.0});
//   }
//
// The field's value is the default, and its type gives the unit. Declaring reads the user's setting
// into the field and records the declaration, from which come the check for unknown keys, the
// resolved config and the reference. Checks that span fields run after Settings::check_keys.
//
// A parameter that exists only under a condition says so, and is not put inside an `if`:
//
//   parameters.when(enabled, "ecn.enabled", "true").add("pmax", ...);
#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "sim/parameters/settings.hpp"

namespace fabricsim {

template <class T>
struct Limits {
  std::optional<T> least;
  std::optional<T> most;
  // A word that stands for a value outside the limits: {"unlimited", kUnlimited}.
  std::string_view word;
  T word_means{};
};

// `names`, and then the name of each option.
template <class Options>
std::vector<std::string> names_of(const Options& options, std::vector<std::string> names = {}) {
  for (const auto& option : options) names.emplace_back(option.name);
  return names;
}

// The parameters of one table of an experiment.
class Parameters {
 public:
  // `table` is the keys' prefix, such as "ecn" or "job.0"; it is empty for the top level.
  Parameters(Settings& settings, std::string table);

  // Another top-level table of the same experiment.
  Parameters table(std::string name) const;

  // The same table, for keys that exist only if `gate` is in `state`, which `holds` tells.
  // Otherwise their fields are left alone, and to set one is an error.
  Parameters when(bool holds, const std::string& gate, std::string state) const;

  // The same table, for keys that may turn out to change nothing. To set one is then a finding.
  // `holds` is asked once the jobs are planned; a reason from idle_reasons.hpp needs none.
  Parameters idle_if(std::string_view because, std::function<bool()> holds = {}) const;

  // The same table, for keys whose defaults the key `leader` sets.
  Parameters following(std::string leader) const;

  // The same table, in which the key `name` has another default than its field's.
  Parameters with_default(std::string_view name, Value value) const;

  bool in_force() const { return scope_.in_force(); }

  // The dotted key, for a SettingError.
  std::string key(std::string_view name) const;

  bool is_set(std::string_view name) const { return given(name) != nullptr; }

  // Whether the user set any key of this table.
  bool is_present() const;

  template <class T>
  void add(std::string_view name, T& field, std::string_view help,
           const std::type_identity_t<Limits<T>>& limits = {}) const {
    field = *bind<T>(name, field, help, limits, false);
  }

  // For a default that is derived from other things; `help` says how.
  template <class T>
  void add(std::string_view name, std::optional<T>& field, std::string_view help,
           const std::type_identity_t<Limits<T>>& limits = {}) const {
    field = bind<T>(name, field, help, limits, false);
  }

  template <class T>
  void require(std::string_view name, T& field, std::string_view help,
               const std::type_identity_t<Limits<T>>& limits = {}) const {
    field = bind<T>(name, std::nullopt, help, limits, true).value_or(field);
  }

  // An input file, as an absolute path; empty if it is optional and not given. The user may
  // leave out any one of `endings`.
  void add_file(std::string_view name, std::string& path, std::string_view help,
                bool required = true, const std::vector<std::string>& endings = {}) const;

  // The index of the chosen word, or of `default_word`. With an empty default the choice is
  // required.
  std::size_t choose_word(std::string_view name, const std::vector<std::string>& words,
                          std::string_view default_word, std::string_view help) const;

  // The same, but the word itself.
  std::string choose_text(std::string_view name, const std::vector<std::string>& words,
                          std::string_view default_word, std::string_view help) const {
    return words[choose_word(name, words, default_word, help)];
  }

  // The same among presets or models, each of which has a `name`.
  template <class Options>
  auto choose_named(std::string_view name, const Options& options, std::string_view default_name,
                    std::string_view help) const {
    return options[choose_word(name, names_of(options), default_name, help)];
  }

  // Creates the chosen model of a registry, and has it declare its own keys by `declare(model,
  // parameters, name)`. Returns its name and the model.
  template <class Models, class Declare>
  auto choose_model(std::string_view name, const Models& models, std::string_view default_name,
                    std::string_view help, Declare declare) const {
    const std::vector<std::string> names = names_of(models);
    const std::size_t chosen = choose_word(name, names, default_name, help);
    auto model = models[chosen].create();
    for_each_model(name, names, chosen, [&](std::size_t each, const Parameters& its) {
      declare(each == chosen ? *model : *models[each].create(), its, names[each]);
    });
    return std::pair(names[chosen], std::move(model));
  }

  // The same, for a model with a plain `declare`.
  template <class Models>
  auto choose_model(std::string_view name, const Models& models, std::string_view default_name,
                    std::string_view help) const {
    return choose_model(name, models, default_name, help,
                        [](auto& model, const Parameters& its, auto&) { model.declare(its); });
  }

  // One of several named values; the field holds the default.
  template <std::equality_comparable T>
  void choose(std::string_view name, T& field,
              const std::type_identity_t<std::vector<std::pair<std::string, T>>>& choices,
              std::string_view help) const {
    std::vector<std::string> words;
    std::string_view default_word;
    for (const auto& [word, meaning] : choices) {
      words.push_back(word);
      if (meaning == field) default_word = word;
    }
    field = choices[choose_word(name, words, default_word, help)].second;
  }

  // Rejects a key that would do nothing. `because` completes "has no effect ...".
  void forbid(std::string_view name, std::string_view because) const;

  // The same for every key of this table that has not been declared.
  void forbid_undeclared(std::string_view because) const;

 private:
  template <class T>
  static Value written(const T& typed, const Limits<T>& limits) {
    if (!limits.word.empty() && typed == limits.word_means) return {std::string(limits.word)};
    return ValueType<T>::write(typed);
  }

  template <class T>
  static T checked(const Value& value, const Limits<T>& limits, const Declaration& declared) {
    if (!limits.word.empty() && value == Value{std::string(limits.word)}) return limits.word_means;
    T typed = ValueType<T>::read(value);
    if constexpr (std::totally_ordered<T>) {
      if ((limits.least && typed < *limits.least) || (limits.most && typed > *limits.most)) {
        throw InputError(to_text(value) + " is out of range; it must be " + declared.range());
      }
    }
    return typed;
  }

  template <class T>
  std::optional<T> bind(std::string_view name, std::optional<T> typed, std::string_view help,
                        const Limits<T>& limits, bool required) const {
    const auto value_of = [&](const std::optional<T>& some) {
      return some ? std::optional(written(*some, limits)) : std::nullopt;
    };
    Declaration declaration = describe(name, ValueType<T>::name(), help, required);
    declaration.least = value_of(limits.least);
    declaration.most = value_of(limits.most);
    if (!limits.word.empty()) declaration.words.emplace_back(limits.word);
    if (declaration.key == other_default_.first) typed = ValueType<T>::read(other_default_.second);
    declaration.default_value = value_of(typed);
    if (const Setting* setting = given(name)) {
      try {
        typed = checked(setting->value, limits, declaration);
      } catch (const InputError& error) {
        throw SettingError(declaration.key, error.what());
      }
    }
    declaration.value = value_of(typed);
    settings_->declare(std::move(declaration));
    return typed;
  }

  Declaration describe(std::string_view name, std::string type, std::string_view help,
                       bool required) const;
  void for_each_model(std::string_view name, const std::vector<std::string>& models,
                      std::size_t chosen,
                      const std::function<void(std::size_t, const Parameters&)>& declare) const;
  const Setting* given(std::string_view name) const;
  std::optional<std::string> given_text(std::string_view name) const;

  Settings* settings_;
  std::string table_;
  Scope scope_;
  std::pair<std::string, Value> other_default_;
};

}  // namespace fabricsim
