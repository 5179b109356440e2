#include "sim/parameters/declaration.hpp"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "sim/text/text.hpp"

namespace fabricsim {

bool Scope::in_force() const { return std::ranges::all_of(conditions, &Condition::holds); }

std::string Declaration::range() const {
  if (type == "choice") return one_of(words);
  std::vector<std::string> options;
  if (least && most) {
    options.push_back(fmt::format("from {} to {}", to_text(*least), to_text(*most)));
  } else if (least || most) {
    options.push_back(
        fmt::format("at {} {}", least ? "least" : "most", to_text(least ? *least : *most)));
  }
  for (const std::string& word : words) options.push_back(fmt::format("\"{}\"", word));
  return one_of(options);
}

std::string any_of_in_words(std::span<const std::vector<Condition>> ways) {
  // Ways that differ only in the state of their first key are said as one.
  std::map<std::pair<std::string, std::string>, std::vector<const Condition*>> alike;
  for (const std::vector<Condition>& way : ways) {
    if (way.empty()) return "";
    std::string rest;
    for (const Condition& next : std::span(way).subspan(1))
      rest += fmt::format(", and `{}` is {}", next.key, next.state);
    alike[{rest, way[0].key}].push_back(way.data());
  }
  std::vector<std::string> clauses;
  for (const auto& [shared, firsts] : alike) {
    const auto& [rest, key] = shared;
    std::vector<std::string> with;
    std::vector<std::string> without = firsts[0]->models;
    for (const Condition* first : firsts) {
      with.push_back(first->state);
      std::erase(without, first->state);
    }
    const bool most = !firsts[0]->models.empty() && with.size() > 2 * without.size();
    if (most && without.empty() && rest.empty()) return "";
    clauses.push_back(most && !without.empty()
                          ? fmt::format("`{}` is not {}{}", key, one_of(without), rest)
                          : fmt::format("`{}` is {}{}", key, one_of(with), rest));
  }
  return joined(clauses, "; or ");
}

}  // namespace fabricsim
