// A model declares its parameters only once it is chosen. So the list comes from varying each
// parameter in turn, and seeing which declarations come and go.
#include "experiments/config/parameter_list.hpp"

#include <algorithm>
#include <deque>
#include <ranges>
#include <set>

#include <fmt/core.h>

#include "experiments/config/config.hpp"
#include "experiments/config/experiment_file.hpp"
#include "sim/text/text.hpp"

namespace fabricsim {
namespace {

struct Found : ListedParameter {
  Settings with;                // as given, and not yet declared
  std::set<std::string> gates;  // keys whose value has made it come or go
};

struct Variant {
  std::string value;  // empty for "not set"
  Settings given;
  Settings declared;
};

bool same_parameter(const Declaration& one, const Declaration& other) {
  return one.key == other.key && one.help == other.help && one.range == other.range;
}

const Declaration* find_in(const Settings& declared, const Declaration& wanted) {
  for (const Declaration& declaration : declared.declarations()) {
    if (same_parameter(declaration, wanted)) return &declaration;
  }
  return nullptr;
}

auto holder_of(const Declaration& wanted) {
  return [&](const Settings& declared) { return find_in(declared, wanted) != nullptr; };
}

std::vector<std::string> trial_values(const Declaration& declaration) {
  if (!declaration.choices.empty()) return declaration.choices;
  if (declaration.type == ValueType<bool>::name()) return {"true", "false"};
  if (declaration.type == ValueType<Bytes>::name()) return {"", "1MiB"};
  if (declaration.type == ValueType<Time>::name()) return {"", "1ms"};
  return {};
}

// None if the models refuse them.
std::optional<Settings> declared(Settings settings, const Catalog& catalog) {
  try {
    Models().declare(settings, catalog);
  } catch (const InputError&) {
    return std::nullopt;
  }
  return settings;
}

std::vector<Variant> variants_of(const Declaration& varied, const Settings& base,
                                 const Catalog& catalog) {
  std::vector<Variant> variants;
  for (const std::string& value : trial_values(varied)) {
    Settings given = base;
    given.remove(varied.key);
    if (!value.empty())
      given.set(varied.key, {varied.choices.empty() ? parse_typed_value(value) : Value{value}});
    if (auto accepted = declared(given, catalog))
      variants.push_back({value, given, *std::move(accepted)});
  }
  return variants;
}

// Empty unless some of the variants have the parameter and others do not.
std::string condition_on(const Declaration& gate, const std::vector<Variant>& variants,
                         const std::function<bool(const Settings&)>& has_it) {
  std::vector<std::string> with;
  std::vector<std::string> without;
  for (const Variant& variant : variants) {
    (has_it(variant.declared) ? with : without).push_back(variant.value);
  }
  if (with.empty() || without.empty()) return "";
  const std::string key = without_index(gate.key);
  if (variants[0].value.empty())
    return fmt::format("`{}` is {}set", key, with[0].empty() ? "not " : "");
  if (with.size() > 2 * without.size()) return fmt::format("`{}` is not {}", key, one_of(without));
  return fmt::format("`{}` is {}", key, one_of(with));
}

class Explorer {
 public:
  explicit Explorer(const Catalog& catalog) : catalog_(&catalog) {
    Settings settings;
    settings.browse();
    settings.set("job.0.kind", {Value{std::string(catalog.jobs.at(0).name)}});
    settings.set("fault.0.kind", {Value{std::string(catalog.faults.at(0).name)}});
    note_new({"", settings, *declared(settings, *catalog_)});
    std::size_t next = 0;
    while (next < found_.size()) vary(found_[next++]);  // which finds more
  }

  std::vector<ListedParameter> list() const {
    std::vector<ListedParameter> all;
    all.reserve(found_.size());
    for (const Found& found : found_)
      all.push_back({found.declaration, condition_of(found), found.default_follows});
    return all;
  }

 private:
  void note_new(const Variant& variant) {
    for (const Declaration& declaration : variant.declared.declarations()) {
      const auto is_it = [&](const Found& found) {
        return same_parameter(found.declaration, declaration);
      };
      if (std::ranges::none_of(found_, is_it)) found_.push_back({{declaration}, variant.given});
    }
  }

  void vary(const Found& varied) {
    const Declaration& gate = varied.declaration;
    const std::vector<Variant> variants = variants_of(gate, varied.with, *catalog_);
    for (const Variant& variant : variants) note_new(variant);
    for (Found& found : found_) {
      if (found.declaration.key == gate.key) continue;
      if (!condition_on(gate, variants, holder_of(found.declaration)).empty())
        found.gates.insert(gate.key);
      for (const Variant& variant : variants) {
        const Declaration* there = find_in(variant.declared, found.declaration);
        if (there == nullptr || !found.default_follows.empty()) continue;
        if (there->default_value != found.declaration.default_value)
          found.default_follows = without_index(gate.key);
      }
    }
  }

  // Nearest gate first. Holding each as it is shows which earlier ones only set its default.
  std::string condition_of(const Found& found) const {
    Settings held = found.with;
    const Settings all = *declared(held, *catalog_);
    std::vector<std::string> conditions;
    for (const Declaration& gate : std::views::reverse(all.declarations())) {
      if (!found.gates.contains(gate.key)) continue;
      const std::string condition =
          condition_on(gate, variants_of(gate, held, *catalog_), holder_of(found.declaration));
      if (condition.empty()) continue;
      conditions.insert(conditions.begin(), condition);
      if (gate.value && gate.default_value) held.set(gate.key, {*gate.value});
    }
    return joined(conditions, ", and ");
  }

  const Catalog* catalog_;
  std::deque<Found> found_;
};

}  // namespace

std::vector<ListedParameter> list_parameters(const Catalog& catalog) {
  return Explorer(catalog).list();
}

std::string without_index(const std::string& key) {
  const auto [table, name] = split_table(key);
  const std::size_t dot = table.find('.');
  return dot == std::string::npos ? key : table.substr(0, dot + 1) + name;
}

std::string condition_for(const std::string& key, const Settings& settings,
                          const Catalog& catalog) {
  Settings given = settings.undeclared();
  given.browse();
  for (const Declaration& gate : std::views::reverse(settings.declarations())) {
    const std::vector<Variant> variants = variants_of(gate, given, catalog);
    const std::string condition = condition_on(
        gate, variants, [&](const Settings& declared) { return declared.is_declared(key); });
    if (!condition.empty()) return condition;
  }
  return "";
}

}  // namespace fabricsim
