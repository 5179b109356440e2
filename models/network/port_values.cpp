#include "models/network/port_values.hpp"

#include "sim/text/text.hpp"

namespace fabricsim {
namespace {

constexpr std::string_view kCells = "cells";

}  // namespace

Bytes BufferSize::bytes(Bytes cell, const char* key) const {
  if (in_cells && cell == 1_B)
    throw SettingError(key, "is in cells, so set switch.cell or switch.preset");
  return in_cells ? cell * count : Bytes(count);
}

BufferSize ValueType<BufferSize>::read(const Value& value) {
  const auto* text = std::get_if<std::string>(&value.data);
  const std::string_view given = text != nullptr ? trimmed(*text) : "";
  const bool in_cells = lower_case(given).ends_with(kCells);
  const Bytes count = in_cells ? parse_bytes(given.substr(0, given.size() - kCells.size()))
                               : ValueType<Bytes>::read(value);
  if (count > 1024_GiB)
    throw InputError(to_text(value) + " is out of range; it must be at most 1TiB");
  return {count.count(), in_cells};
}

Value ValueType<BufferSize>::write(const BufferSize& size) {
  if (!size.in_cells) return ValueType<Bytes>::write(Bytes(size.count));
  return {std::to_string(size.count) + std::string(kCells)};
}

}  // namespace fabricsim
