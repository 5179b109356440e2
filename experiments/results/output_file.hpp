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

  // Its first few kilobytes, by which an earlier output is known.
  std::string head() const;

  // Throws an InputError if it holds anything but an earlier result of `command`.
  void check_replaceable(bool is_such_a_result, std::string_view command) const;

  // This file if nothing would be lost by writing it, or else a new one beside it:
  // NAME.label.EXTENSION, NAME.label.2.EXTENSION and so on.
  OutputFile sparing_earlier(std::string_view label) const;

  // Has `fill` write under a temporary name, then renames that.
  void replace(const std::function<void(const std::string& temporary)>& fill) const;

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
