#include "sim/text/counted_file.hpp"

#include <algorithm>
#include <ranges>

#include <fmt/core.h>

#include "sim/text/text.hpp"

namespace fabricsim {
namespace {

constexpr std::size_t kMostHeadings = 100'000;

bool is_number(std::string_view cell) { return parse_number<double>(cell).has_value(); }

}  // namespace

CountedFile::CountedFile(TextFile& file, KnownColumns columns)
    : file_(&file), columns_(columns), header_(ColumnHeader::usual(columns)) {}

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
  read_headings();
  headings_.clear();
  const std::size_t width = header_.names.size();
  // One word more might be a unit.
  if (number == count && cells_.all.size() > width + 1 && !has_digit(cells_.all[width]) &&
      header_.others.empty()) {
    cells_.all.resize(width);  // the rest is a remark that follows the rows
    ++ignored_lines_;
  }
  taken_ = cells_.all.size();
  if (is_whole_row()) return;
  throw file_->error(fmt::format("{} {} of {} has {}; a row is {}", thing, number, count,
                                 cells_.has_gap ? "an empty cell" : counted(taken_, "cell"),
                                 joined(header_.names, " ")));
}

std::string CountedFile::cell(std::size_t column) const {
  if (header_.places[column] >= cells_.all.size()) return "";
  return with_decimal_point(*file_, cells_.all[header_.places[column]], cells_.separator);
}

std::vector<std::string> CountedFile::notes_on_rest() {
  check_counts_taken();
  std::int64_t lines = ignored_lines_;
  while (const auto line = file_->next_line()) lines += cells_of(*line).all.empty() ? 0 : 1;
  std::vector<std::string> notes;
  const std::string name = file_name(file_->path());
  if (!header_.others.empty())
    notes.push_back(fmt::format("{}: columns ignored: {}.", name, joined(header_.others, ", ")));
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
    if (headings_.size() == kMostHeadings) {
      throw file_->error(
          fmt::format("{} lines in a row hold no numbers; is this the right file?", kMostHeadings));
    }
    headings_.emplace_back(file_->line(), Heading(*line, !past_title_, columns_));
  }
  return false;
}

void CountedFile::read_headings() {
  const std::size_t width = cells_.all.size();
  // The nearest header rules.
  for (const auto& [line, heading] : std::views::reverse(headings_)) {
    if (const auto header = heading.as_header(width)) {
      header_ = *header;
      return;
    }
    if (!heading.is_unclear(width)) continue;
    throw error_at(file_->path(), line,
                   fmt::format("this header must name the columns {}, in any order and without "
                               "units; if it is no header, remove it",
                               joined(header_.names, " ")));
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
  const bool lines_up = cells_.separator == '\t';  // as several tabs in a row may
  if (taken_ >= header_.names.size())
    return taken_ == header_.names.size() && (lines_up || !cells_.has_gap);
  if (cells_.has_gap || cells_.is_indented || (cells_.separator == ' ' && !header_.others.empty()))
    return false;
  return std::ranges::max(std::span(header_.places).first(columns_.required)) < taken_;
}

}  // namespace fabricsim
