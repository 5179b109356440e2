#include "experiments/import/ns3_config.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include <fmt/core.h>

#include "sim/text/quantity_text.hpp"
#include "sim/text/text.hpp"
#include "sim/text/text_file.hpp"

namespace fabricsim {
namespace {

constexpr int kCountedPairs = -1;
constexpr double kLargestNumber = 1e15;

constexpr std::string_view kNotInThisMode = "this congestion control does not use it";
constexpr std::string_view kOutput = "a run writes one HDF5 file, and [trace] says what it holds";
constexpr std::string_view kUnusedThere = "the ns-3 model does not use it either";
constexpr std::string_view kNoMarks = "nothing is marked, or nothing heeds marks";
constexpr std::string_view kNoWindow = "there is no window";

struct Ns3Key {
  std::string_view name;
  std::string_view if_absent;
  std::string_view why_unused = kNotInThisMode;
  int values = 1;
};

constexpr Ns3Key kNs3Keys[] = {
    {"TOPOLOGY_FILE", "", "--topology is given"},
    {"FLOW_FILE", "", "--flows is given"},
    {"SIMULATOR_STOP_TIME", "3.01"},
    {"PACKET_PAYLOAD_SIZE", "1000"},
    {"ERROR_RATE_PER_LINK", "0"},
    {"LINK_DOWN", "0", "", 3},
    {"BUFFER_SIZE", "16"},
    {"PAUSE_TIME", "5"},
    {"ENABLE_QCN", "1"},
    {"KMIN", "", "KMIN_MAP gives the thresholds"},
    {"KMIN_MAP", "", kNoMarks, kCountedPairs},
    {"KMAX_MAP", "", kNoMarks, kCountedPairs},
    {"PMAX_MAP", "", kNoMarks, kCountedPairs},
    {"CC_MODE", "1"},
    {"ALPHA_RESUME_INTERVAL", "55"},
    {"RATE_DECREASE_INTERVAL", "4"},
    {"RP_TIMER"},
    {"EWMA_GAIN", "0"},
    {"FAST_RECOVERY_TIMES", "5"},
    {"CLAMP_TARGET_RATE", "0"},
    {"RATE_AI"},
    {"RATE_HAI"},
    {"MIN_RATE", "100Mb/s"},
    {"DCTCP_RATE_AI", "1000Mb/s"},
    {"FAST_REACT", "1"},
    {"U_TARGET", "0.95"},
    {"MI_THRESH", "5"},
    {"MULTI_RATE", "1"},
    {"SAMPLE_FEEDBACK", "0"},
    {"INT_MULTI", "", "telemetry is exact, and has no units to scale"},
    {"PINT_LOG_BASE"},
    {"PINT_PROB"},
    {"HAS_WIN", "1"},
    {"GLOBAL_T", "1", kNoWindow},
    {"VAR_WIN", "0", kNoWindow},
    {"RATE_BOUND", "1"},
    {"ACK_HIGH_PRIO", "0"},
    {"L2_ACK_INTERVAL", "0"},
    {"L2_BACK_TO_ZERO", "0"},
    {"L2_CHUNK_SIZE", "", "a sender goes back to its first unacknowledged packet"},
    {"USE_DYNAMIC_PFC_THRESHOLD", "", kUnusedThere},
    {"DATA_RATE", "", kUnusedThere},
    {"LINK_DELAY", "", kUnusedThere},
    {"NIC_TOTAL_PAUSE_TIME", "", "NICs send no pauses"},
    {"ENABLE_TRACE", "", kOutput},
    {"TRACE_FILE", "", kOutput},
    {"TRACE_OUTPUT_FILE", "", kOutput},
    {"FCT_OUTPUT_FILE", "", kOutput},
    {"PFC_OUTPUT_FILE", "", kOutput},
    {"QLEN_MON_FILE", "", kOutput},
    {"QLEN_MON_START", "", kOutput},
    {"QLEN_MON_END", "", kOutput},
    {"QLEN_MON_INTERVAL", "", kOutput},
    {"BW_MON_FILE", "", kOutput},
    {"BW_MON_INTERVAL", "", kOutput},
    {"RATE_MON_FILE", "", kOutput},
    {"CNP_MON_FILE", "", kOutput},
    {"QP_MON_INTERVAL", "", kOutput},
    {"MON_START", "", kOutput},
    {"MON_END", "", kOutput},
    // ConWeave's fork adds these.
    {"ENABLE_PFC", "1"},
    {"ENABLE_IRN", "0"},
    {"LB_MODE", "0"},
    {"RANDOM_SEED"},
    {"FLOWGEN_STOP_TIME"},
};

const Ns3Key* ns3_key(std::string_view name) {
  const auto* found = std::ranges::find(kNs3Keys, name, &Ns3Key::name);
  return found == std::end(kNs3Keys) ? nullptr : found;
}

std::string hint_of_ns3_key(std::string_view word) {
  std::vector<std::string> names;
  for (const Ns3Key& key : kNs3Keys) names.push_back(lower_case(key.name));
  const auto nearest = std::ranges::find(names, nearest_word(lower_case(word), names));
  if (!is_near(word, *nearest)) return "";
  return fmt::format("; the nearest is {}", kNs3Keys[nearest - names.begin()].name);
}

std::string no_effect(const std::string& place, std::string_view because) {
  return fmt::format("{} has no effect: {}", place, because);
}

}  // namespace

Ns3Config::Ns3Config(const std::string& path) : path_(path) {
  TextFile file(path);
  while (const std::optional<std::string_view> word = file.next_word()) {
    if (ns3_key(*word) != nullptr) {
      read_entry(file, *word);
    } else {
      skip_line(file, *word);
    }
  }
  if (entries_.empty()) {
    throw InputError(fmt::format("{}: holds no key of an ns-3 config, such as CC_MODE", path));
  }
}

void Ns3Config::read_entry(TextFile& file, std::string_view word) {
  const std::string key(word);
  if (has(key)) disregard(key, fmt::format("line {} sets it again", file.line()));
  Entry entry{.line = file.line()};
  std::int64_t count = ns3_key(key)->values;
  if (count == kCountedPairs) {
    count = 2 * file.to_integer(file.next_word().value_or(""), "the number of rates in " + key, 0,
                                1000);
  }
  while (std::ssize(entry.values) < count) {
    const std::optional<std::string_view> value = file.next_word();
    if (!value || ns3_key(*value) != nullptr) {
      throw error_at(path_, entry.line,
                     fmt::format("{}: has {} of the {} values that it needs", key,
                                 entry.values.size(), count));
    }
    entry.values.emplace_back(*value);
  }
  entries_[key] = std::move(entry);
}

// The model knows no comments. It passes over strange words, and obeys a key that follows them.
void Ns3Config::skip_line(TextFile& file, std::string_view word) {
  const std::string_view text = file.text().substr(word.data() - file.text().data());
  const std::string_view line = trimmed(text.substr(0, text.find('\n')));
  for (const std::string_view later : words_of(line)) {
    if (ns3_key(later) == nullptr) continue;
    throw file.error(fmt::format(
        "{} follows '{}', and the ns-3 model would obey it even in a comment; remove one of them",
        later, word));
  }
  if (line.size() > word.size()) file.next_line();
  if (word.starts_with('#') || word.starts_with('{')) return;
  notes_.emplace(file.line(), no_effect(fmt::format("{}:{}: '{}'", path_, file.line(), word),
                                        "it is no key of the ns-3 model" + hint_of_ns3_key(word)));
}

const std::string& Ns3Config::text(const std::string& key, std::size_t index) {
  if (!has(key)) {
    const std::string_view fallback = ns3_key(key)->if_absent;
    if (fallback.empty()) throw error(key, "is missing; add it");
    entries_[key].values.emplace_back(fallback);
  }
  Entry& entry = entries_.at(key);
  entry.used = true;
  return entry.values.at(index);
}

double Ns3Config::real(const std::string& key, std::size_t index) {
  const std::optional<double> number = parse_number<double>(text(key, index));
  if (!number || *number < 0 || *number > kLargestNumber) {
    throw error(key, fmt::format("expected a number from 0 to {:g}, not '{}'", kLargestNumber,
                                 text(key, index)));
  }
  return *number;
}

std::int64_t Ns3Config::integer(const std::string& key, std::size_t index) {
  const double number = real(key, index);
  if (number != std::floor(number)) {
    throw error(key, fmt::format("expected a whole number, not '{}'", text(key, index)));
  }
  return static_cast<std::int64_t>(number);
}

Rate Ns3Config::rate(const std::string& key) {
  const std::string& written = text(key);
  try {
    return parse_rate(parse_number<double>(written) ? written + "bps" : written);
  } catch (const InputError& problem) {
    throw error(key, problem.what());
  }
}

Time Ns3Config::microseconds(const std::string& key) {
  if (real(key) > in_microseconds(100'000_s))
    throw error(key, "is too long; it is in microseconds");
  return (1_us).scaled(real(key));
}

std::vector<std::pair<Rate, double>> Ns3Config::by_rate(const std::string& key) {
  if (!has(key) || entries_.at(key).values.empty()) {
    throw error(key, "has no values; add one for each link rate");
  }
  std::map<Rate, double> map;  // the last of a rate wins
  for (std::size_t index = 0; index < entries_.at(key).values.size(); index += 2) {
    map[Rate(integer(key, index))] = real(key, index + 1);
  }
  return {map.begin(), map.end()};
}

// The model's paths start where it is run: by custom, in the config's folder or the one above.
std::optional<std::string> Ns3Config::find_file(const std::string& key) {
  namespace fs = std::filesystem;
  const fs::path folder = fs::absolute(path_).parent_path();
  for (const fs::path& base : {folder, folder / "..", fs::current_path()}) {
    std::error_code unreadable;
    const fs::path found = fs::canonical(base / text(key), unreadable);
    if (!unreadable) return found.string();
  }
  return std::nullopt;
}

std::string Ns3Config::place(const std::string& key) const {
  const std::int64_t line = has(key) ? entries_.at(key).line : 0;
  return line > 0 ? fmt::format("{}:{}: {}", path_, line, key) : fmt::format("{}: {}", path_, key);
}

InputError Ns3Config::error(const std::string& key, std::string_view cause) const {
  return InputError{fmt::format("{}: {}", place(key), cause)};
}

void Ns3Config::disregard(const std::string& key, std::string_view because) {
  Entry& entry = entries_.at(key);
  entry.used = true;
  notes_.emplace(entry.line, no_effect(place(key), because));
}

std::vector<std::string> Ns3Config::notes() const {
  std::multimap<std::int64_t, std::string> by_line = notes_;
  for (const auto& [key, entry] : entries_) {
    if (!entry.used) by_line.emplace(entry.line, no_effect(place(key), ns3_key(key)->why_unused));
  }
  std::vector<std::string> notes;
  notes.reserve(by_line.size());
  for (const auto& [line, note] : by_line) notes.push_back(note);
  return notes;
}

}  // namespace fabricsim
