// A file that is checked before the work starts, and replaced only by a whole one.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace fabricsim {

class OutputFile {
 public:
  // Throws an InputError if `path` cannot be written, or is one of `inputs`. Leaves nothing behind.
  explicit OutputFile(std::string path, const std::vector<std::string>& inputs = {});

  const std::string& path() const { return path_; }

  bool has_contents() const;
  bool holds_hdf5() const;

  // This file if nothing would be lost by writing it, or else NAME.label.EXTENSION beside it.
  OutputFile sparing_earlier(std::string_view label) const;

  // Has `fill` write under a temporary name, then renames that.
  void replace(const std::function<void(const std::string& temporary)>& fill) const;

  // Each throws an InputError rather than put text in the place of an HDF5 file.
  void check_takes_text() const;
  void write_text(std::string_view text) const;

 private:
  std::string path_;
  std::string target_;  // with links followed
  std::string temporary_;
};

// "results/ring-1f3a9c07d2" for the experiment ring.toml.
std::string default_output(const std::string& experiment, std::uint64_t digest);

// With its parents. Throws an InputError if that cannot be done.
void make_folder(const std::string& path);

}  // namespace fabricsim
