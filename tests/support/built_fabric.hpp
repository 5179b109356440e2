#pragma once

#include <memory>
#include <string>
#include <vector>

#include "topologies/fabric_settings.hpp"

namespace fabricsim {

// From "fat_tree k=4 routing.pxn=false": the kind, and then keys of [topology] unless dotted.
struct BuiltFabric {
  explicit BuiltFabric(const std::string& line);

  FabricSettings settings;
  Fabric fabric;
  std::unique_ptr<Routes> routes;
};

// A file that lasts as long as this does.
struct ScratchFile {
  explicit ScratchFile(const std::string& text);
  ScratchFile(const ScratchFile&) = delete;
  ~ScratchFile();

  const std::string path;
};

}  // namespace fabricsim
