#include "experiments/results/output_file.hpp"

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <memory>
#include <random>
#include <system_error>

#include <fmt/core.h>
#include <unistd.h>

#include "sim/errors.hpp"

namespace fabricsim {

namespace fs = std::filesystem;

namespace {

// Some file systems tell of a full disk only then.
void flush_to_disk(const std::string& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "r+"),
                                                             std::fclose);
  if (!file || fsync(fileno(file.get())) != 0)
    throw std::system_error(errno, std::generic_category());
}

}  // namespace

OutputFile::OutputFile(std::string path, const std::vector<std::string>& inputs)
    : path_(std::move(path)) {
  const auto refuse = [&](std::string_view problem) {
    throw InputError(fmt::format("cannot write {}: {}; choose another path", path_, problem));
  };
  std::error_code error;
  const fs::path target = fs::weakly_canonical(fs::current_path() / path_, error);
  if (error) refuse(error.message());
  target_ = target.string();
  // Runs in two containers, or on two machines, may well have one process id.
  temporary_ = fmt::format("{}.{:08x}.part", target_, std::random_device()());

  if (fs::exists(target, error)) {
    if (!fs::is_regular_file(target)) refuse("it is a folder or a device, not a file");
    if (access(target_.c_str(), W_OK) != 0) refuse("it is read-only");
  }
  for (const std::string& input : inputs) {
    if (fs::equivalent(input, target, error)) refuse("it is an input of this experiment");
  }
  if (!fs::is_directory(target.parent_path(), error)) {
    refuse(fmt::format("there is no folder {}", target.parent_path().string()));
  }
  if (!std::ofstream(temporary_)) refuse(std::generic_category().message(errno));
  fs::remove(temporary_);
}

bool OutputFile::has_contents() const { return fs::exists(target_) && !fs::is_empty(target_); }

std::string OutputFile::head() const {
  std::string head(4096, ' ');
  head.resize(
      std::ifstream(target_, std::ios::binary).read(head.data(), std::ssize(head)).gcount());
  return head;
}

void OutputFile::check_replaceable(bool is_such_a_result, std::string_view command) const {
  if (is_such_a_result || !has_contents()) return;
  throw InputError(fmt::format(
      "cannot write {}: it is not a result of 'fabricsim {}'; remove it, or choose another path",
      path_, command));
}

OutputFile OutputFile::sparing_earlier(std::string_view label) const {
  if (!has_contents()) return *this;
  for (int number = 1;; ++number) {
    fs::path path = path_;
    path.replace_extension(fmt::format(
        "{}{}{}", label, number > 1 ? fmt::format(".{}", number) : "", path.extension().string()));
    if (!fs::exists(path)) return OutputFile(path);
  }
}

void OutputFile::replace(const std::function<void(const std::string&)>& fill) const {
  try {
    fill(temporary_);
    flush_to_disk(temporary_);
    fs::rename(temporary_, target_);
  } catch (const std::exception& error) {
    std::error_code ignored;
    fs::remove(temporary_, ignored);
    throw std::runtime_error(fmt::format("could not write {}: {}", path_, error.what()));
  }
}

void OutputFile::write_text(std::string_view text) const {
  replace([&](const std::string& temporary) {
    std::ofstream stream(temporary, std::ios::binary);
    stream << text;
    stream.close();
    if (!stream) throw std::system_error(errno, std::generic_category());
  });
}

std::string default_output(const std::string& experiment, std::uint64_t digest) {
  return fmt::format("results/{}-{:010x}", fs::path(experiment).stem().string(), digest >> 24);
}

void make_folder(const std::string& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) {
    throw InputError(fmt::format("cannot make the folder {}: {}; choose another place with -o",
                                 path, error.message()));
  }
}

}  // namespace fabricsim
