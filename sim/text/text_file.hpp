// A user's text file, read by lines or by words. Every error names the file and the line.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "sim/errors.hpp"

namespace fabricsim {

inline constexpr std::int64_t kLargestFile = (std::int64_t{1} << 31) - 1;

// Throws an InputError for a file of so many bytes, if that is past the limit.
void check_file_size(const std::string& path, std::uintmax_t bytes);

// Its bytes, whatever they are. Throws an InputError.
std::string read_file(const std::string& path);

// "path:line: cause"
InputError error_at(const std::string& path, std::int64_t line, std::string_view cause);

// None unless all of `text` is one finite number. For double, int64_t and uint32_t.
template <class Number>
std::optional<Number> parse_number(std::string_view text);

class TextFile {
 public:
  static constexpr std::int64_t kAnyInteger = std::numeric_limits<std::int64_t>::max();

  explicit TextFile(std::string path);

  const std::string& path() const { return path_; }

  // All of it, without a byte order mark.
  std::string_view text() const { return text_; }

  // Of what was read last, counted from 1.
  std::int64_t line() const { return line_; }

  // The rest of this line, or else the next that is not blank; trimmed. None at the end.
  std::optional<std::string_view> next_line();

  // Up to the next white space, on this line or a later one. None at the end.
  std::optional<std::string_view> next_word();

  // For a part of the line read last, which `what` names in errors: "the number of links". An
  // integer may be written 1e6 or 4.0; a real number is finite.
  std::int64_t to_integer(std::string_view text, std::string_view what, std::int64_t least = 0,
                          std::int64_t most = kAnyInteger) const;
  double to_real(std::string_view text, std::string_view what) const;

  // Calls a parser such as parse_rate, and puts the place in front of its InputError.
  template <class Parser>
  auto parsed(Parser parser, std::string_view text) const {
    try {
      return parser(text);
    } catch (const InputError& problem) {
      throw error(problem.what());
    }
  }

  // At the line read last, or at the one that holds this byte of text().
  InputError error(std::string_view cause) const { return error_at(path_, line_, cause); }

  InputError error_at_offset(std::size_t offset, std::string_view cause) const;

 private:
  std::optional<std::string_view> next_until(std::string_view ends);

  std::string path_;
  std::string text_;
  std::size_t position_ = 0;
  std::int64_t line_ = 1;
};

}  // namespace fabricsim
