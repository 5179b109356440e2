// Types of setting that vary with a switch's ports and cells.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "sim/errors.hpp"
#include "sim/parameters/value.hpp"
#include "sim/text/quantity_text.hpp"

namespace fabricsim {

// "400KB", or "1600cells".
struct BufferSize {
  std::int64_t count = 0;
  bool in_cells = false;

  // `key` is for the error if there are no cells to count.
  Bytes bytes(Bytes cell, const char* key) const;

  bool operator==(const BufferSize&) const = default;
};

template <>
struct ValueType<BufferSize> {
  static std::string name() { return ValueType<Bytes>::name(); }

  static BufferSize read(const Value& value);
  static Value write(const BufferSize& size);
};

// One value for all ports, or one for each link rate: [["100Gbps", 0.125], ["400Gbps", 0.5]].
template <class T>
struct ByRate {
  static constexpr Rate kAnyRate{};

  std::vector<std::pair<Rate, T>> values;

  static ByRate always(T value) { return {{{kAnyRate, value}}}; }

  const T& at(Rate port, const char* key) const {
    for (const auto& [rate, value] : values) {
      if (rate == port || rate == kAnyRate) return value;
    }
    throw SettingError(key,
                       "has no value for the fabric's " + exact_text(port) + " links; add one");
  }

  bool operator==(const ByRate&) const = default;
};

template <class T>
struct ValueType<ByRate<T>> {
  static std::string name() { return ValueType<T>::name(); }

  static ByRate<T> read(const Value& value) {
    if (!std::holds_alternative<Value::List>(value.data))
      return ByRate<T>::always(ValueType<T>::read(value));
    ByRate<T> map;
    for (const Value& entry : as_list(value)) {
      const auto* pair = std::get_if<Value::List>(&entry.data);
      if (pair == nullptr || pair->size() != 2)
        throw InputError("expected [rate, value], not " + to_text(entry));
      const Rate rate = ValueType<Rate>::read(pair->front());
      for (const auto& earlier : map.values) {
        if (earlier.first == rate) throw InputError("lists " + exact_text(rate) + " twice");
      }
      map.values.emplace_back(rate, ValueType<T>::read(pair->back()));
    }
    return map;
  }

  static Value write(const ByRate<T>& map) {
    Value::List list;
    for (const auto& [rate, value] : map.values) {
      if (rate == ByRate<T>::kAnyRate) return ValueType<T>::write(value);
      list.push_back({Value::List{ValueType<Rate>::write(rate), ValueType<T>::write(value)}});
    }
    return {list};
  }
};

}  // namespace fabricsim
