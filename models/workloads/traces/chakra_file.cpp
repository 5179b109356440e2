// Field numbers are those of et_def.proto in MLCommons' Chakra.
#include "models/workloads/traces/chakra_file.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <filesystem>
#include <memory>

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

class ProtoReader {
 public:
  struct Field {
    std::uint32_t number;
    std::uint64_t bits = 0;
    std::optional<std::string_view> bytes;
  };

  explicit ProtoReader(std::string_view bytes)
      : bytes_(bytes),
        stream_(reinterpret_cast<const std::uint8_t*>(std::to_address(bytes.begin())),
                static_cast<int>(bytes.size())) {}

  std::size_t position() const { return stream_.CurrentPosition(); }

  bool at_end() const { return position() == bytes_.size(); }

  std::uint64_t varint() {
    std::uint64_t value = 0;
    check(stream_.ReadVarint64(&value));
    return value;
  }

  std::string_view delimited() {
    const std::uint64_t size = varint();
    const std::size_t start = position();
    check(size <= bytes_.size() - start && stream_.Skip(static_cast<int>(size)));
    return bytes_.substr(start, size);
  }

  std::optional<Field> next_field() {
    enum WireType : std::uint8_t { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

    if (at_end()) return std::nullopt;
    const std::uint32_t tag = stream_.ReadTag();
    Field field{tag >> 3};
    std::uint32_t narrow = 0;
    check(field.number > 0);
    switch (tag & 7) {
      case kVarint:
        field.bits = varint();
        break;
      case kFixed64:
        check(stream_.ReadLittleEndian64(&field.bits));
        break;
      case kDelimited:
        field.bytes = delimited();
        break;
      default:
        check((tag & 7) == kFixed32 && stream_.ReadLittleEndian32(&narrow));
        field.bits = narrow;
    }
    return field;
  }

 private:
  static void check(bool good) {
    if (!good) throw InputError("it is cut short, or this is not a Chakra trace");
  }

  std::string_view bytes_;
  google::protobuf::io::CodedInputStream stream_;
};

// Packed or not.
void append_varints(const ProtoReader::Field& field, std::vector<std::uint64_t>& list) {
  if (!field.bytes) return list.push_back(field.bits);
  for (ProtoReader packed(*field.bytes); !packed.at_end();) list.push_back(packed.varint());
}

double attribute_number(const ProtoReader::Field& field) {
  const auto whole = static_cast<std::int64_t>(field.bits);
  switch (field.number) {
    case 3:
      return std::bit_cast<double>(field.bits);
    case 5:
      return std::bit_cast<float>(static_cast<std::uint32_t>(field.bits));
    case 15:  // zigzag
    case 17:
      return static_cast<double>(static_cast<std::int64_t>(field.bits >> 1) ^ -(whole & 1));
    case 23:
      return static_cast<std::int32_t>(whole);
    default:
      return static_cast<double>(whole);
  }
}

void read_attribute(std::string_view bytes, ChakraNode& node) {
  constexpr auto kUsed = std::to_array<std::string_view>(
      {"comm_type", "comm_size", "comm_src", "comm_dst", "comm_tag", "comm_priority", "is_cpu_op",
       "stream", "tid", "num_ops", "tensor_size"});
  std::string_view name;
  ProtoReader::Field value{0};
  for (ProtoReader reader(bytes); const auto field = reader.next_field();) {
    if (field->number == 1) name = field->bytes.value_or("");
    if (field->number > 2) value = *field;
  }
  if (name == "pg_name") {
    node.group = value.bytes ? std::string(*value.bytes) : std::to_string(value.bits);
  } else if (name == "involved_dim" && value.bytes) {
    std::vector<std::uint64_t> involved;
    for (ProtoReader list(*value.bytes); const auto field = list.next_field();) {
      append_varints(*field, involved);
    }
    node.leaves_out_a_dimension = std::ranges::count(involved, 0U) > 0;
  } else if (!value.bytes && std::ranges::count(kUsed, name) > 0) {
    node.numbers[std::string(name)] = attribute_number(value);
  }
}

void read_inputs(std::string_view bytes, ChakraNode& node) {
  for (ProtoReader reader(bytes); const auto field = reader.next_field();) {
    const std::string_view values = field->bytes.value_or("");
    if (field->number == 1 && values.find("\"pg_name\"") != std::string_view::npos) {
      node.inputs = values;
    }
  }
}

ChakraNode read_node(std::string_view message) {
  constexpr std::size_t kLongestName = 40;
  ChakraNode node;
  for (ProtoReader reader(message); const auto field = reader.next_field();) {
    const std::string_view bytes = field->bytes.value_or("");
    if (field->number == 1) node.id = field->bits;
    if (field->number == 2) node.name = bytes.substr(0, kLongestName);
    if (field->number == 3) node.type = field->bits;
    if (field->number == 4) append_varints(*field, node.control_dependencies);
    if (field->number == 5) append_varints(*field, node.data_dependencies);
    if (field->number == 7) node.microseconds = field->bits;
    if (field->number == 8) read_inputs(bytes, node);
    if (field->number == 10) read_attribute(bytes, node);
  }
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
  ProtoReader reader(bytes);
  for (std::int64_t count = 1; count == 1 || !reader.at_end(); ++count) {
    const std::size_t start = reader.position();
    try {
      if (count > kMostTraceOps) throw InputError("that is more nodes than a trace may have");
      const std::string_view message = reader.delimited();
      if (count > 1) nodes.push_back(read_node(message));  // the first holds only metadata
    } catch (const InputError& problem) {
      throw InputError(
          fmt::format("{}: message {}, at byte {}: {}", path, count, start, problem.what()));
    }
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
