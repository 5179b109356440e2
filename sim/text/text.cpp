#include "sim/text/text.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>
#include <vector>

#include <fmt/core.h>

namespace fabricsim {
namespace {

// As "ib" does "infiniband": with only letters left out, but not the first.
bool abbreviates(std::string_view word, std::string_view full) {
  return full.starts_with(word.substr(0, 1)) &&
         edit_distance(word, full) + word.size() == full.size();
}

}  // namespace

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 0; i < to.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == to[i] ? 0 : 1);
      diagonal = std::exchange(row[i + 1], std::min({replaced, row[i] + 1, row[i + 1] + 1}));
    }
  }
  return row.back();
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(kSpace)));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::string lower_case(std::string_view text) {
  std::string lowered(text);
  for (char& letter : lowered) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return lowered;
}

std::string nearest_word(std::string_view word, std::span<const std::string> candidates) {
  // The work grows with the word, which in a file of the wrong kind may be megabytes long.
  constexpr std::size_t kLongestCompared = 64;
  const std::string lowered = lower_case(word.substr(0, kLongestCompared));
  const auto nearest = std::ranges::min_element(candidates, {}, [&](const std::string& candidate) {
    return edit_distance(lowered, lower_case(candidate));
  });
  if (nearest == candidates.end()) return "";
  if (2 * edit_distance(lowered, lower_case(*nearest)) <= lowered.size()) return *nearest;
  const auto in_full = std::ranges::find_if(
      candidates, [&](const std::string& candidate) { return abbreviates(lowered, candidate); });
  return in_full == candidates.end() ? *nearest : *in_full;
}

bool is_near(std::string_view word, std::string_view meant) {
  const std::string typed = lower_case(word);
  const std::string right = lower_case(meant);
  if (typed.empty() || right.empty() || typed.size() > 4 * right.size()) return false;
  // Two letters that changed places count as two slips.
  const std::size_t slips = std::ranges::is_permutation(typed, right) ? 2 : typed.size() / 3;
  return edit_distance(typed, right) <= std::max<std::size_t>(slips, 1) ||
         abbreviates(typed, right) || typed.starts_with(right) || typed.ends_with(right);
}

std::vector<std::string> split_list(std::string_view text) {
  std::vector<std::string> items;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(',', start), text.size());
    items.emplace_back(trimmed(text.substr(start, end - start)));
    start = end + 1;
  }
  return items;
}

std::vector<std::string_view> words_of(std::string_view text, std::string_view marks) {
  std::vector<std::string_view> words;
  std::size_t start = 0;
  for (std::size_t at = 0; at <= text.size(); ++at) {
    const char letter = at < text.size() ? text[at] : ' ';
    const bool is_mark = marks.find(letter) != std::string_view::npos;
    if (!is_mark && letter != ' ' && letter != '\t') continue;
    if (at > start) words.push_back(text.substr(start, at - start));
    if (is_mark) words.push_back(text.substr(at, 1));
    start = at + 1;
  }
  return words;
}

bool is_among(std::string_view word, std::string_view words) {
  return std::ranges::count(words_of(words), word) > 0;
}

bool has_digit(std::string_view text) {
  return text.find_first_of("0123456789") != std::string_view::npos;
}

std::string one_of(std::span<const std::string> words) {
  if (words.size() < 2) return joined(words, "");
  return joined(words.first(words.size() - 1), ", ") + " or " + words.back();
}

std::string with_commas(std::int64_t count) {
  std::string digits = std::to_string(count);
  for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(at, 1, ',');
  return digits;
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", with_commas(count), noun, count == 1 ? "" : "s");
}

std::string file_name(const std::string& path) { return path.substr(path.rfind('/') + 1); }

std::string grid_text(const std::vector<int>& grid) {
  return joined(grid, " x ", [](int size) { return std::to_string(size); });
}

}  // namespace fabricsim
