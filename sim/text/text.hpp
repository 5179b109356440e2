#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace fabricsim {

std::string_view trimmed(std::string_view text);
std::string lower_case(std::string_view text);

// How many letters must be inserted, removed or replaced.
std::size_t edit_distance(std::string_view from, std::string_view to);

// The candidate that `word` is likeliest to be a slip or a short form of; empty if there are none.
std::string nearest_word(std::string_view word, std::span<const std::string> candidates);

// Whether `word` could well be a slip or a short form of `meant`.
bool is_near(std::string_view word, std::string_view meant);

// The items of "a, b,c", trimmed.
std::vector<std::string> split_list(std::string_view text);

// The runs of `text` between white space. Each of `marks` is a word of its own.
std::vector<std::string_view> words_of(std::string_view text, std::string_view marks = "");

// Whether it is one of the words of `words`.
bool is_among(std::string_view word, std::string_view words);

bool has_digit(std::string_view text);

// What `text_of` makes of each item, with `separator` between them.
template <class Items, class TextOf = std::identity>
std::string joined(const Items& items, std::string_view separator, TextOf text_of = {}) {
  std::string text;
  std::string_view before;
  for (const auto& item : items) {
    text.append(std::exchange(before, separator)).append(std::invoke(text_of, item));
  }
  return text;
}

// "a, b or c"
std::string one_of(std::span<const std::string> words);

std::string with_commas(std::int64_t count);

// "1,234 flows", "1 flow"
std::string counted(std::int64_t count, std::string_view noun);

// "4 x 4 x 2"
std::string grid_text(const std::vector<int>& grid);

// Without its folder.
std::string file_name(const std::string& path);

}  // namespace fabricsim
