// All that is known of one parameter.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sim/parameters/value.hpp"

namespace fabricsim {

// Reads "`key` is `state`".
struct Condition {
  std::string key;
  std::string state;
  bool holds;
  std::vector<std::string> models;  // that the key chooses among, while parameters are listed
};

// A case in which a parameter may be set, but changes nothing.
struct IdleCase {
  std::string_view because;
  std::function<bool()> holds;  // empty if only a survey of the whole experiment can tell
};

// What a group of parameters has in common.
struct Scope {
  std::vector<Condition> conditions;  // outermost first
  std::vector<IdleCase> idle_cases;
  std::string default_follows;  // the key that changes their defaults

  bool in_force() const;
};

struct Declaration {
  std::string key;  // dotted: "ecn.kmin", "job.0.size"
  std::string type;
  std::string help;
  std::optional<Value> least;
  std::optional<Value> most;
  std::vector<std::string> words;      // the choices, or a word that stands for a value
  std::optional<Value> default_value;  // none if it is required or derived
  std::optional<Value> value;          // in force; none if it is left to be derived
  bool required = false;
  bool names_file = false;
  Scope scope;

  // The limits or choices, in words.
  std::string range() const;

  // A resolved config sets every key, so being set says nothing of what the user wants.
  bool is_changed() const { return value != default_value; }
};

// In words, that all the conditions of any one of `ways` hold. Empty if that is always so.
std::string any_of_in_words(std::span<const std::vector<Condition>> ways);

}  // namespace fabricsim
