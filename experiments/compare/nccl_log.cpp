#include "experiments/compare/nccl_log.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "models/workloads/collective.hpp"
#include "sim/text/text.hpp"

namespace fabricsim {
namespace {

using Words = std::vector<std::string>;

constexpr std::size_t kFirstAfterType = 3;  // a row starts: size count type
constexpr auto kReductions =
    std::to_array<std::string_view>({"sum", "prod", "max", "min", "avg", "mulsum"});

Words log_words(std::string_view line) {
  Words words;
  for (const std::string_view word : words_of(line)) words.push_back(lower_case(word));
  // mpirun --tag-output and srun --label start each line with "[1,0]<stdout>:" or "0:".
  const std::size_t colon = words.empty() ? std::string::npos : words[0].rfind(':');
  if (colon != std::string::npos && colon == words[0].find(':')) {
    words[0].erase(0, colon + 1);
    if (words[0].empty()) words.erase(words.begin());
  }
  return words;
}

std::optional<double> number(std::string_view word) { return parse_number<double>(word); }

bool starts_row(const Words& words) {
  return words.size() >= kFirstAfterType && number(words[0]) && number(words[1]) &&
         !number(words[2]);
}

// The columns before the time differ between versions and collectives, and some are left blank.
// The time is the first number that the next, algbw = size / time, agrees with.
std::optional<std::size_t> time_column(const Words& words) {
  for (std::size_t i = kFirstAfterType; i + 2 < words.size(); ++i) {
    const std::optional<double> time = number(words[i]);
    const std::optional<double> bandwidth = number(words[i + 1]);
    if (!time || !bandwidth || *time <= 0 || !number(words[i + 2])) continue;
    if (std::abs(*number(words[0]) / *time / 1000 - *bandwidth) <= 0.01 + 0.06 * *bandwidth) {
      return i;
    }
  }
  return std::nullopt;
}

class LogReader {
 public:
  explicit LogReader(TextFile& file) : file_(&file) {}

  std::vector<MeasuredTest> read() {
    while (const auto line = file_->next_line()) {
      const Words words = log_words(*line);
      if (words.empty()) continue;
      if (words[0] == "#") {
        read_comment(words);
      } else if (starts_row(words)) {
        start_row();
        continue_row(words);
      } else if (!row_.empty() && number(words[0])) {
        continue_row(words);
      }
    }
    return tests_;
  }

 private:
  MeasuredTest& test_being_described() {
    if (tests_.empty() || !tests_.back().rows.empty()) tests_.push_back({.line = file_->line()});
    return tests_.back();
  }

  void read_comment(const Words& words) {
    if (words.size() >= 5 && words[1] == "collective" && words[3] == "starting:") {
      test_being_described().name = words[4].substr(0, words[4].find("_perf"));
    } else if (words.size() >= 3 && words[1] == "rank" && number(words[2])) {
      MeasuredTest& test = test_being_described();
      const auto rank = file_->to_integer(words[2], "the rank", 0, kMostHosts);
      test.ranks = std::max(test.ranks, static_cast<std::uint32_t>(rank + 1));
    } else if (words.size() >= 2 && words[1] == "size") {
      test_being_described();
    }
  }

  // The last row may be unfinished, as that of a test that was stopped is.
  void start_row() {
    if (!row_.empty()) {
      throw file_->error("the row before this one has no time that agrees with its algbw");
    }
    if (tests_.empty()) test_being_described();
  }

  // A row is printed in pieces, and a message "host:pid:thread ..." can come between them.
  void continue_row(const Words& words) {
    const auto is_message = [](const std::string& word) { return word.find(':') != word.npos; };
    row_.insert(row_.end(), words.begin(), std::ranges::find_if(words, is_message));
    const std::optional<std::size_t> time = time_column(row_);
    if (!time) return;

    MeasuredTest& test = tests_.back();
    test.rows.push_back({file_->line(), Bytes(file_->to_integer(row_[0], "the size")),
                         *number(row_[*time]), *number(row_[*time + 1]), *number(row_[*time + 2])});
    test.reduces = std::ranges::count(kReductions, row_[kFirstAfterType]) > 0;
    // A test that cannot work in place checks its first result, but not its second.
    if (row_.size() == *time + 8 && number(row_[*time + 3])) {
      test.works_in_place = row_.back() != "n/a";
    }
    row_.clear();
  }

  TextFile* file_;
  std::vector<MeasuredTest> tests_;
  Words row_;
};

}  // namespace

bool MeasuredTest::could_be(Operation operation) const {
  const bool peer_to_peer =
      operation == Operation::kAllToAll || operation == Operation::kSendReceive;
  if (works_in_place == peer_to_peer) return false;
  if (operation == Operation::kSendReceive) return true;  // its redop column means nothing
  const bool reduction = operation == Operation::kAllReduce || operation == Operation::kReduce ||
                         operation == Operation::kReduceScatter;
  return reduces != !reduction;
}

std::string nccl_tests_name(Operation operation) {
  if (operation == Operation::kAllToAll) return "alltoall";
  if (operation == Operation::kSendReceive) return "sendrecv";
  return std::string(name_of(operation));
}

std::vector<MeasuredTest> read_nccl_log(TextFile& file) { return LogReader(file).read(); }

}  // namespace fabricsim
