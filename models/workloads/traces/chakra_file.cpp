#include "models/workloads/traces/chakra_file.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <memory>

#include <chakra.pb.h>
#include <fmt/core.h>
#include <google/protobuf/io/coded_stream.h>
#include <zlib.h>

#include "models/workloads/traces/trace_format.hpp"
#include "sim/text/text_file.hpp"

namespace fabricsim {
namespace {

// zlib passes a plain file through.
std::string read_maybe_gzipped(const std::string& path) {
  check_file_size(path, std::filesystem::file_size(path));
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rb"), gzclose);
  if (!file) throw InputError(fmt::format("{}: cannot be read", path));
  std::string bytes;
  std::array<char, 1 << 16> block{};
  for (int count = 0; (count = gzread(file.get(), block.data(), block.size())) > 0;) {
    check_file_size(path, bytes.size() + count);
    bytes.append(block.data(), count);
  }
  int problem = Z_OK;
  const char* const cause = gzerror(file.get(), &problem);
  if (problem != Z_OK) throw InputError(cause);  // which starts with the path
  return bytes;
}

// The values that are not set read as 0.
double number_in(const chakra::Attribute& value) {
  const auto sum = [](auto... terms) { return (static_cast<double>(terms) + ...); };
  return sum(value.as_double(), value.as_float(), value.as_int32(), value.as_int64(),
             value.as_uint32(), value.as_uint64(), value.as_sint32(), value.as_sint64(),
             value.as_fixed32(), value.as_fixed64(), value.as_sfixed32(), value.as_sfixed64(),
             value.as_bool());
}

void read_attribute(const chakra::Attribute& attribute, ChakraNode& node) {
  constexpr auto kUsed = std::to_array<std::string_view>(
      {"comm_type", "comm_size", "comm_src", "comm_dst", "comm_tag", "comm_priority", "is_cpu_op",
       "stream", "tid", "num_ops", "tensor_size"});
  const std::string& name = attribute.name();
  const bool is_number = attribute.value_case() != chakra::Attribute::VALUE_NOT_SET &&
                         attribute.value_case() <= chakra::Attribute::kAsBool;
  if (name == "pg_name") {
    node.group = is_number ? fmt::format("{}", number_in(attribute))
                           : fmt::format("{}{}", attribute.as_text(), attribute.as_bytes());
  } else if (name == "involved_dim") {
    const auto& involved = attribute.as_flags().values();
    node.leaves_out_a_dimension = std::count(involved.begin(), involved.end(), false) > 0;
  } else if (is_number && std::ranges::count(kUsed, name) > 0) {
    node.numbers[name] = number_in(attribute);
  }
}

ChakraNode node_of(const chakra::Node& message) {
  constexpr std::size_t kLongestName = 40;
  const auto list = [](const auto& ids) {
    return std::vector<std::uint64_t>(ids.begin(), ids.end());
  };
  ChakraNode node{.id = message.id(),
                  .name = std::string(message.name().substr(0, kLongestName)),
                  .type = message.type(),
                  .control_dependencies = list(message.control_dependencies()),
                  .data_dependencies = list(message.data_dependencies()),
                  .microseconds = message.microseconds()};
  const auto& inputs = message.inputs().values();
  if (inputs.find("\"pg_name\"") != std::string::npos) node.inputs = inputs;
  for (const chakra::Attribute& attribute : message.attributes()) read_attribute(attribute, node);
  // A name goes into one-line messages.
  std::ranges::replace_if(node.name, [](char letter) { return letter < ' ' || letter > '~'; }, '?');
  return node;
}

struct ChakraFileName {
  std::string prefix;
  std::uint32_t rank;

  static std::optional<ChakraFileName> of(std::filesystem::path name) {
    if (name.extension() == ".gz") name = name.stem();
    const std::string number = name.stem().extension().string();
    if (name.extension() != ".et" || number.empty()) return std::nullopt;
    const auto rank = parse_number<std::uint32_t>(number.substr(1));
    if (!rank) return std::nullopt;
    return ChakraFileName{name.stem().stem().string(), *rank};
  }
};

}  // namespace

std::vector<ChakraNode> read_chakra_file(const std::string& path) {
  constexpr std::size_t kTarMagic = 257;
  const std::string bytes = read_maybe_gzipped(path);
  if (bytes.size() > kTarMagic && bytes.compare(kTarMagic, 5, "ustar") == 0) {
    throw InputError(fmt::format("{}: this is a tar archive; unpack it, and name a trace", path));
  }
  std::vector<ChakraNode> nodes;
  google::protobuf::io::CodedInputStream stream(reinterpret_cast<const std::uint8_t*>(bytes.data()),
                                                static_cast<int>(bytes.size()));
  chakra::Node message;
  std::string encoded;
  for (std::int64_t count = 1; count == 1 || stream.CurrentPosition() < std::ssize(bytes);
       ++count) {
    const auto refuse = [&, start = stream.CurrentPosition()](std::string_view cause) {
      throw InputError(fmt::format("{}: message {}, at byte {}: {}", path, count, start, cause));
    };
    if (count > kMostTasks) refuse("that is more nodes than a trace may have");
    const bool is_node = count > 1;  // the first holds only metadata
    int size = 0;
    if (!stream.ReadVarintSizeAsInt(&size) || !stream.ReadString(&encoded, size) ||
        (is_node && !message.ParseFromString(encoded))) {
      refuse("it is cut short, or this is not a Chakra trace");
    }
    if (is_node) nodes.push_back(node_of(message));
  }
  return nodes;
}

std::map<std::uint32_t, std::string> chakra_files(const std::string& path) {
  const std::filesystem::path given = path;
  const auto own = ChakraFileName::of(given.filename());
  if (!own) return {{0, path}};
  std::map<std::uint32_t, std::string> files{{own->rank, path}};
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(given.parent_path(), error)) {
    const auto name = ChakraFileName::of(entry.path().filename());
    if (!name || name->prefix != own->prefix || name->rank == own->rank) continue;
    // The directory's order must not choose between a file and its gzipped twin.
    std::string& file = files.try_emplace(name->rank, entry.path()).first->second;
    file = std::min(file, entry.path().string());
  }
  return files;
}

}  // namespace fabricsim
