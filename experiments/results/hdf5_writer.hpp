// Tables in an HDF5 file: a group each, with one dataset a column.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <variant>

#include "experiments/results/output_file.hpp"
#include "experiments/results/table.hpp"

namespace fabricsim {

// Rises when a reader of the previous format would misread a file.
inline constexpr std::int64_t kFormatVersion = 1;

struct SampleMatrix {
  std::string name;
  std::string unit;
  std::string description;
  std::size_t rows;
  std::size_t columns;
  std::span<const float> values;  // row by row
};

// A group is a path such as "/" or "/events/pfc", and is made at its first use.
class Hdf5Writer {
 public:
  using Attribute = std::variant<std::int64_t, double, std::string>;

  virtual void attribute(const std::string& group, const std::string& name,
                         const Attribute& value) = 0;
  virtual void table(const std::string& group, const Table& table) = 0;
  virtual void matrix(const std::string& group, const SampleMatrix& matrix) = 0;

 protected:
  ~Hdf5Writer() = default;
};

// A text attribute of the root of what `file` holds now; empty if there is none.
std::string earlier_attribute(const OutputFile& file, const std::string& name);

// Throws an InputError if `file` holds something that the command `kind` did not write.
void check_replaceable(const OutputFile& file, const std::string& kind);

// Writes the root attributes that mark a file as ours, then what `fill` adds. `kind` is the command
// that made it. The same contents give the same bytes. Call from one thread at a time.
void write_hdf5(const OutputFile& file, const std::string& kind,
                const std::function<void(Hdf5Writer&)>& fill);

}  // namespace fabricsim
