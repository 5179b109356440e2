// Results as named columns, each with a unit and a description, for HDF5 and CSV alike.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "sim/units.hpp"

namespace fabricsim {

// One of a few words in each row, stored as its index.
struct Categories {
  std::vector<std::string> words;
  std::vector<std::uint8_t> codes;
};

struct Column {
  // NaN marks a missing number.
  using Values = std::variant<std::vector<std::int64_t>, std::vector<std::int32_t>,
                              std::vector<double>, std::vector<std::string>, Categories>;

  std::string name;
  std::string unit;  // "1" for a count, an index or a ratio; "text" for words
  std::string description;
  Values values;
};

using Table = std::vector<Column>;

// Times are stored in microseconds, with NaN for never, and rates in Gb/s.
double to_cell(Time time);

inline double to_cell(Rate rate) { return in_gbps(rate); }

inline std::int64_t to_cell(Bytes size) { return size.count(); }

inline std::string to_cell(std::string_view text) { return std::string(text); }

template <class Number>
  requires std::is_arithmetic_v<Number>
auto to_cell(Number number) {
  if constexpr (std::is_floating_point_v<Number>) {
    return static_cast<double>(number);
  } else {
    return static_cast<std::conditional_t<sizeof(Number) <= 4, std::int32_t, std::int64_t>>(number);
  }
}

// Adds columns to a table from a vector of rows; a field is a member pointer or a function:
//   Columns(table, flows).add("size_bytes", "B", "Payload sent", &FlowRecord::size);
template <class Row>
class Columns {
 public:
  Columns(Table& table, const std::vector<Row>& rows) : table_(&table), rows_(&rows) {}

  template <class Field>
  const Columns& add(std::string_view name, std::string_view unit, std::string_view description,
                     Field field) const {
    std::vector<decltype(to_cell(std::invoke(field, rows_->front())))> cells(rows_->size());
    auto cell = cells.begin();
    for (const Row& row : *rows_) *cell++ = to_cell(std::invoke(field, row));
    return append(name, unit, description, std::move(cells));
  }

  // The field is an index into `words`, or an enumeration in their order.
  template <class Field>
  const Columns& add_category(std::string_view name, const std::vector<std::string>& words,
                              std::string_view description, Field field) const {
    Categories cells{words, {}};
    cells.codes.reserve(rows_->size());
    for (const Row& row : *rows_) {
      cells.codes.push_back(static_cast<std::uint8_t>(std::invoke(field, row)));
    }
    return append(name, "text", description, std::move(cells));
  }

  // These two words are how h5py spells a boolean.
  template <class Field>
  const Columns& add_flag(std::string_view name, std::string_view description, Field field) const {
    return add_category(name, {"FALSE", "TRUE"}, description, field);
  }

 private:
  const Columns& append(std::string_view name, std::string_view unit, std::string_view description,
                        Column::Values values) const {
    table_->push_back(
        {std::string(name), std::string(unit), std::string(description), std::move(values)});
    return *this;
  }

  Table* table_;
  const std::vector<Row>* rows_;
};

// With a header row. A missing number is an empty cell, and text never becomes a formula.
std::string csv_text(const Table& table);

template <class T>
const std::vector<T>& column_of(const Table& table, std::string_view name) {
  return std::get<std::vector<T>>(std::ranges::find(table, name, &Column::name)->values);
}

}  // namespace fabricsim
