// Quantities as people write and read them.
#pragma once

#include <string>
#include <string_view>

#include "sim/units.hpp"

namespace fabricsim {

// Each throws an InputError that says how to write the value. Only bytes may lack a unit.
Time parse_time(std::string_view text);
Bytes parse_bytes(std::string_view text);
Rate parse_rate(std::string_view text);

// Text that parses back to the same value: "4MiB".
std::string exact_text(Time time);
std::string exact_text(Bytes size);
std::string exact_text(Rate rate);

// Four significant digits, for messages and summaries: "2.629 ms".
std::string readable(Time time);
std::string readable(Bytes size);
std::string readable(Rate rate);

}  // namespace fabricsim
