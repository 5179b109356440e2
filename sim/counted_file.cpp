#include "sim/counted_file.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/core.h>

#include "sim/text.hpp"

namespace fabricsim {
namespace {

constexpr std::size_t kAbsent = ~std::size_t{0};

bool is_number(std::string_view cell) { return parse_number<double>(cell).has_value(); }

bool is_one_of(std::string_view name, std::string_view names) {
  std::string plain = lower_case(name);
  std::ranges::replace(plain, ' ', '_');
  return std::ranges::count(words_of(names), plain) > 0;
}

}  // namespace

CountedFile::CountedFile(TextFile& file, std::span<const std::string_view> columns,
                         std::size_t required)
    : file_(&file), columns_(columns), required_(required), places_(columns.size()) {
  std::iota(places_.begin(), places_.end(), 0);
}

std::string_view CountedFile::word(std::string_view what) {
  if (taken_ == cells_.all.size() && !next_cells()) {
    throw file_->error(fmt::format("the file ends before {}", what));
  }
  return cells_.all[taken_++];
}

std::int64_t CountedFile::integer(std::string_view what, std::int64_t least, std::int64_t most) {
  return file_->to_integer(word(what), what, least, most);
}

void CountedFile::next_row(std::string_view thing, std::int64_t number, std::int64_t count) {
  if (taken_ < cells_.all.size()) {
    throw file_->error(fmt::format("'{:.40}' is one more than the counts above the {}s call for",
                                   cells_.all[taken_], thing));
  }
  if (!next_cells()) {
    throw file_->error(fmt::format("the file ends before {} {} of {}", thing, number, count));
  }
  taken_ = cells_.all.size();
  const auto is_there = [&](std::size_t place) { return place < taken_; };
  if (taken_ > columns_.size() + other_columns_.size() - std::ranges::count(places_, kAbsent) ||
      !std::all_of(places_.begin(), places_.begin() + required_, is_there)) {
    throw file_->error(fmt::format("{} {} of {} has {}; a row is {}", thing, number, count,
                                   counted(taken_, "cell"), column_names()));
  }
}

std::string CountedFile::cell(std::size_t column) const {
  if (places_[column] >= cells_.all.size()) return "";
  return with_decimal_point(*file_, cells_.all[places_[column]], cells_.separator);
}

std::vector<std::string> CountedFile::notes_on_rest() {
  std::int64_t lines = 0;
  while (const auto line = file_->next_line()) lines += cells_of(*line).all.empty() ? 0 : 1;
  std::vector<std::string> notes;
  const std::string name = file_name(file_->path());
  if (!other_columns_.empty())
    notes.push_back(fmt::format("{}: columns ignored: {}.", name, joined(other_columns_, ", ")));
  if (lines > 0)
    notes.push_back(
        fmt::format("{}: lines after the rows that it counts, ignored: {}.", name, lines));
  return notes;
}

bool CountedFile::next_cells() {
  while (const auto line = file_->next_line()) {
    cells_ = cells_of(*line);
    taken_ = 0;
    const std::span first_two =
        std::span(cells_.all).first(std::min<std::size_t>(cells_.all.size(), 2));
    const bool numbers = !first_two.empty() && std::ranges::all_of(first_two, is_number);
    if (!numbers && (read_header(*line) || first_two.empty())) continue;
    // Further down, a line with digits is likelier a mistyped row than a title.
    if (numbers || (past_title_ && line->find_first_of("0123456789") != std::string_view::npos)) {
      return past_title_ = true;
    }
  }
  return false;
}

bool CountedFile::read_header(std::string_view line) {
  const bool is_comment = comment_start(line) == 0;
  const std::vector<std::string_view> names = cells_of(line.substr(is_comment ? 1 : 0)).all;
  std::vector<std::size_t> places(columns_.size(), kAbsent);
  std::size_t named = 0;
  for (std::size_t column = 0; column < columns_.size(); ++column) {
    const auto found = std::ranges::find_if(
        names, [&](std::string_view name) { return is_one_of(name, columns_[column]); });
    if (found == names.end()) continue;
    places[column] = found - names.begin();
    ++named;
  }
  // Other columns must come last, where an empty cell cannot shift the rest.
  const auto needed = std::span(places).first(named == names.size() ? required_ : places.size());
  if (std::ranges::max(needed) < named) {
    places_ = places;
    other_columns_.assign(names.begin() + named, names.end());
    return true;
  }
  if (is_comment || named < 2) return false;
  throw file_->error(
      fmt::format("this header must name the columns {}, in any order, without units and before "
                  "any others; or start it with #",
                  column_names()));
}

std::string CountedFile::column_names() const {
  return joined(columns_, " ", [](std::string_view names) { return words_of(names).front(); });
}

}  // namespace fabricsim
