// A setting's value as a file gives it, and its conversions to and from the types of parameters.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "sim/units.hpp"

namespace fabricsim {

struct Value {
  using List = std::vector<Value>;
  std::variant<bool, std::int64_t, double, std::string, List> data;

  bool operator==(const Value&) const = default;
};

// As TOML writes it.
std::string to_text(const Value& value);

// As it would be typed on a command line: text has no quotes.
std::string bare_text(const Value& value);

// `read` throws an InputError that says what was expected. Specialise this to add a type.
template <class T>
struct ValueType {
  static std::string name();
  static T read(const Value& value);
  static Value write(const T& typed);
};

const Value::List& as_list(const Value& value);

template <class T>
struct ValueType<std::vector<T>> {
  static std::string name() { return "list of " + ValueType<T>::name(); }

  static std::vector<T> read(const Value& value) {
    std::vector<T> items;
    for (const Value& item : as_list(value)) items.push_back(ValueType<T>::read(item));
    return items;
  }

  static Value write(const std::vector<T>& items) {
    Value::List list;
    list.reserve(items.size());
    for (const T& item : items) list.push_back(ValueType<T>::write(item));
    return {list};
  }
};

}  // namespace fabricsim
