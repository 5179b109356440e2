// What the user wrote, and the parameters that the models declared against it.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sim/errors.hpp"
#include "sim/parameters/declaration.hpp"

namespace fabricsim {

struct Setting {
  Value value;
  std::string place;      // "ring.toml:12" or "--set"
  std::string directory;  // that a relative path starts from
};

class Settings {
 public:
  // `source` names the file, for problems with keys that it does not hold.
  explicit Settings(std::string source = "") : source_(std::move(source)) {}

  const std::string& source() const { return source_; }

  // Replaces an earlier setting of the same dotted key.
  void set(const std::string& key, Setting setting) { given_[key] = std::move(setting); }

  // Whether the key was set.
  bool remove(const std::string& key) { return given_.erase(key) > 0; }

  const Setting* find(const std::string& key) const;

  const std::map<std::string, Setting>& given() const { return given_; }

  // For listing parameters: models that are not chosen then declare theirs too, and a required
  // choice that is missing takes its first word.
  void browse() { browsing_ = true; }

  bool browsing() const { return browsing_; }

  // What the user wrote, to be declared afresh.
  Settings undeclared() const;

  void declare(Declaration declaration);

  bool is_declared(const std::string& key) const { return declared_.contains(key); }

  // In the order of declaration. Those with a value are the resolved config.
  const std::vector<Declaration>& declarations() const { return declarations_; }

  // Those whose conditions do not hold, and while browsing all others too.
  const std::vector<Declaration>& listed() const { return listed_; }

  // Call once all is declared. Rejects a key that nothing declared, then a missing required one.
  void check_keys() const;

  // The error with its place in front: "ring.toml:12: topology.k: ...".
  InputError locate(const SettingError& error) const;

 private:
  std::string source_;
  std::map<std::string, Setting> given_;
  std::vector<Declaration> declarations_;
  std::vector<Declaration> listed_;
  std::set<std::string> declared_;
  bool browsing_ = false;
};

// Whether it is such a part of a key as the 0 in "job.0.size".
bool is_table_index(std::string_view part);

// "job.0.size" is "size" in the table "job.0", and "seed" is in the table "".
std::pair<std::string, std::string> split_table(const std::string& key);

// "job.size" for "job.3.size"
std::string without_index(const std::string& key);

}  // namespace fabricsim
