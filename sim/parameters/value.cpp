#include "sim/parameters/value.hpp"

#include <cmath>
#include <type_traits>
#include <utility>

#include <fmt/core.h>

#include "sim/errors.hpp"
#include "sim/text/quantity_text.hpp"
#include "sim/text/text.hpp"
#include "sim/text/text_file.hpp"

namespace fabricsim {
namespace {

[[noreturn]] void expected(std::string_view what, const Value& value) {
  throw InputError(fmt::format("expected {}, not {}", what, to_text(value)));
}

template <class T>
const T& exactly(const Value& value, std::string_view what) {
  const T* typed = std::get_if<T>(&value.data);
  if (typed == nullptr) expected(what, value);
  return *typed;
}

std::string in_quotes(const std::string& text) {
  std::string result = "\"";
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') result += '\\';
    const bool control = static_cast<unsigned char>(letter) < 0x20 || letter == 0x7f;
    result += control ? fmt::format("\\u{:04x}", int{letter}) : std::string(1, letter);
  }
  return result + '"';
}

}  // namespace

std::string to_text(const Value& value) {
  return std::visit(
      []<class T>(const T& typed) {
        if constexpr (std::is_same_v<T, std::string>) {
          return in_quotes(typed);
        } else if constexpr (std::is_same_v<T, Value::List>) {
          return "[" + joined(typed, ", ", to_text) + "]";
        } else {
          return fmt::format("{}", typed);
        }
      },
      value.data);
}

std::string bare_text(const Value& value) {
  const auto* text = std::get_if<std::string>(&value.data);
  return text != nullptr ? *text : to_text(value);
}

const Value::List& as_list(const Value& value) {
  return exactly<Value::List>(value, "a list, such as [1, 2]");
}

template <class T>
std::string ValueType<T>::name() {
  if constexpr (std::is_same_v<T, bool>) return "true or false";
  if constexpr (std::is_same_v<T, double>) return "number";
  if constexpr (std::is_same_v<T, std::string>) return "text";
  if constexpr (std::is_same_v<T, Time>) return "time";
  if constexpr (std::is_same_v<T, Bytes>) return "size";
  if constexpr (std::is_same_v<T, Rate>) return "rate";
  return "integer";
}

template <class T>
T ValueType<T>::read(const Value& value) {
  if (const auto* text = std::get_if<std::string>(&value.data); text && std::is_arithmetic_v<T>) {
    if (const auto whole = parse_number<std::int64_t>(*text)) return read({*whole});
    if (const auto real = parse_number<double>(*text)) return read({*real});
  }
  if constexpr (std::is_same_v<T, bool>) {
    return exactly<bool>(value, "true or false");
  } else if constexpr (std::is_same_v<T, std::string>) {
    return exactly<std::string>(value, "text in quotes");
  } else if constexpr (std::is_same_v<T, Time>) {
    return parse_time(bare_text(value));
  } else if constexpr (std::is_same_v<T, Bytes>) {
    return parse_bytes(bare_text(value));
  } else if constexpr (std::is_same_v<T, Rate>) {
    return parse_rate(bare_text(value));
  } else if constexpr (std::is_same_v<T, double>) {
    if (const auto* whole = std::get_if<std::int64_t>(&value.data)) return static_cast<T>(*whole);
    const double number = exactly<double>(value, "a number");
    if (!std::isfinite(number)) expected("a finite number", value);
    return number;
  } else {
    // Spreadsheets and data frames write 16 as 16.0.
    const auto* real = std::get_if<double>(&value.data);
    const bool is_whole = real != nullptr && *real == std::floor(*real) && std::abs(*real) < 0x1p53;
    const std::int64_t whole = is_whole ? static_cast<std::int64_t>(*real)
                                        : exactly<std::int64_t>(value, "a whole number");
    if (!std::in_range<T>(whole)) {
      expected(fmt::format("a number of at most {}", std::numeric_limits<T>::max()), value);
    }
    return static_cast<T>(whole);
  }
}

template <class T>
Value ValueType<T>::write(const T& typed) {
  if constexpr (requires { typed.real(); }) {
    return {exact_text(typed)};
  } else if constexpr (std::is_same_v<T, int>) {
    return {std::int64_t{typed}};
  } else {
    return {typed};
  }
}

template struct ValueType<bool>;
template struct ValueType<int>;
template struct ValueType<std::int64_t>;
template struct ValueType<double>;
template struct ValueType<std::string>;
template struct ValueType<Time>;
template struct ValueType<Bytes>;
template struct ValueType<Rate>;

}  // namespace fabricsim
