#include "sim/counted_file.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/core.h>

#include "sim/text.hpp"

namespace fabricsim {
namespace {

constexpr std::size_t kAbsent = ~std::size_t{0};

bool is_number(std::string_view cell) { return parse_number<double>(cell).has_value(); }

bool has_digit(std::string_view text) {
  return text.find_first_of("0123456789") != std::string_view::npos;
}

bool is_one_of(std::string_view name, std::string_view names) {
  std::string plain = lower_case(name);
  std::ranges::replace(plain, ' ', '_');
  return std::ranges::count(words_of(names), plain) > 0;
}

std::vector<std::string_view> own_names(std::span<const std::string_view> columns) {
  std::vector<std::string_view> names;
  for (const std::string_view column : columns) names.push_back(words_of(column).front());
  return names;
}

}  // namespace

CountedFile::CountedFile(TextFile& file, std::span<const std::string_view> columns,
                         std::size_t required)
    : file_(&file),
      columns_(columns),
      required_(required),
      header_(own_names(columns)),
      places_(columns.size()) {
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
  check_counts_taken();
  if (!next_cells()) {
    throw file_->error(fmt::format("the file ends before {} {} of {}", thing, number, count));
  }
  if (number == 1 && strange_lines_.contains(cells_.all.size()))
    throw strange_header(strange_lines_.at(cells_.all.size()));
  const std::size_t width = header_.size();
  if (number == count && cells_.all.size() > width && !has_digit(cells_.all[width]) &&
      other_columns_.empty()) {
    cells_.all.resize(width);  // the rest is a remark that follows the rows
    ++ignored_lines_;
  }
  taken_ = cells_.all.size();
  if (is_whole_row()) return;
  throw file_->error(
      fmt::format("{} {} of {} has {}; a row is {}", thing, number, count,
                  cells_.has_gap && taken_ < width ? "an empty cell" : counted(taken_, "cell"),
                  joined(header_, " ")));
}

std::string CountedFile::cell(std::size_t column) const {
  if (places_[column] >= cells_.all.size()) return "";
  return with_decimal_point(*file_, cells_.all[places_[column]], cells_.separator);
}

std::vector<std::string> CountedFile::notes_on_rest() {
  check_counts_taken();
  std::int64_t lines = ignored_lines_;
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
    // Further down, a line with digits is likelier a mistyped row than a title.
    if (numbers || (past_title_ && std::ranges::any_of(cells_.all, has_digit))) {
      return past_title_ = true;
    }
    read_heading(*line);
  }
  return false;
}

void CountedFile::read_heading(std::string_view line) {
  const bool is_comment = comment_start(line) == 0;
  const Cells names = cells_of(line.substr(is_comment ? 1 : 0));
  std::vector<std::string_view> others = names.all;
  std::vector<std::size_t> places(columns_.size(), kAbsent);
  for (std::size_t column = 0; column < columns_.size(); ++column) {
    const auto found = std::ranges::find_if(
        names.all, [&](std::string_view name) { return is_one_of(name, columns_[column]); });
    if (found == names.all.end()) continue;
    places[column] = found - names.all.begin();
    std::erase(others, *found);
  }
  // A strange name might be that of a column which a row may leave out.
  const auto needed = std::span(places).first(others.empty() ? required_ : places.size());
  if (std::ranges::max(needed) != kAbsent) {
    header_ = names.all;
    places_ = places;
    other_columns_ = others;
    strange_lines_.clear();
  } else if (names.all.size() >= required_) {
    if (2 * others.size() < names.all.size()) throw strange_header(file_->line());
    const bool in_columns = names.separator != ' ' || (past_title_ && !is_comment);
    if (in_columns && !has_digit(line)) strange_lines_[names.all.size()] = file_->line();
  }
}

void CountedFile::check_counts_taken() const {
  if (taken_ == cells_.all.size()) return;
  throw file_->error(
      fmt::format("'{:.40}' is one more than the counts call for; the counts come first, and then "
                  "each row on its own line",
                  cells_.all[taken_]));
}

// Empty cells are dropped, so a short row will do only if it is plain that it lacks its last ones.
bool CountedFile::is_whole_row() const {
  if (taken_ >= header_.size()) return taken_ == header_.size();
  if (cells_.has_gap || (cells_.separator == ' ' && !other_columns_.empty())) return false;
  return *std::max_element(places_.begin(), places_.begin() + required_) < taken_;
}

InputError CountedFile::strange_header(std::int64_t line) const {
  return error_at(file_->path(), line,
                  fmt::format("this header must name the columns {}, in any order and without "
                              "units; if it is no header, remove it",
                              joined(own_names(columns_), " ")));
}

}  // namespace fabricsim
