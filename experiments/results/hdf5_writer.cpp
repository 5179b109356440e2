#include "experiments/results/hdf5_writer.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <exception>
#include <map>
#include <memory>
#include <system_error>

#include <H5Cpp.h>

#include "experiments/version.hpp"

namespace fabricsim {
namespace {

template <class Number>
const H5::PredType& type_of() {
  if constexpr (std::is_same_v<Number, std::int64_t>) return H5::PredType::NATIVE_INT64;
  if constexpr (std::is_same_v<Number, std::int32_t>) return H5::PredType::NATIVE_INT32;
  return H5::PredType::NATIVE_DOUBLE;
}

H5::StrType text_type(std::size_t width) {
  const H5::StrType type(H5::PredType::C_S1, width);
  type.setCset(H5T_CSET_UTF8);
  return type;
}

H5::DataSpace rows_of(hsize_t rows) { return {1, &rows}; }

// Some clusters' file systems cannot lock, and a reader's lock must not hide what a file is.
H5::FileAccPropList unlocked() {
  const H5::FileAccPropList access;
  H5Pset_file_locking(access.getId(), false, true);
  return access;
}

class File final : public Hdf5Writer {
 public:
  explicit File(const std::string& path) {
    const H5::FileCreatPropList creation;
    for (const hid_t list : {creation.getId(), group_creation_.getId(), data_creation_.getId()}) {
      H5Pset_obj_track_times(list, false);
    }
    // Readers then list a table's columns in the order written.
    H5Pset_link_creation_order(group_creation_.getId(),
                               H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED);
    const H5::FileAccPropList access = unlocked();
    H5Pset_sieve_buf_size(access.getId(), 0);  // so that a write fails at once, not in a destructor
    file_ = std::make_unique<H5::H5File>(path, H5F_ACC_TRUNC, creation, access);
  }

  // After a failure the library closes the file at exit, as H5File would print an error of its own.
  ~File() {
    if (std::uncaught_exceptions() > 0) H5Iinc_ref(file_->getId());
  }

  void attribute(const std::string& group, const std::string& name,
                 const Attribute& value) override {
    std::visit([&](const auto& typed) { attach(open(group), name, typed); }, value);
  }

  void table(const std::string& group, const Table& table) override {
    for (const Column& column : table) {
      const auto write = [&](const auto& values) {
        return store(open(group), column.name, values);
      };
      describe(std::visit(write, column.values), column.unit, column.description);
    }
  }

  void matrix(const std::string& group, const SampleMatrix& matrix) override {
    const std::array<hsize_t, 2> shape{matrix.rows, matrix.columns};
    describe(store(open(group), matrix.name, H5::PredType::NATIVE_FLOAT, {2, shape.data()},
                   matrix.values.data()),
             matrix.unit, matrix.description);
  }

  // Unlike the destructor, reports a full disk.
  void close() {
    file_->flush(H5F_SCOPE_GLOBAL);
    groups_.clear();
    file_->close();
  }

 private:
  const H5::Group& open(const std::string& path) {
    if (path.size() <= 1) return *file_;
    if (!groups_.contains(path)) {
      const std::size_t slash = path.rfind('/');
      const hid_t group = H5Gcreate2(open(path.substr(0, slash)).getId(), &path[slash + 1],
                                     H5P_DEFAULT, group_creation_.getId(), H5P_DEFAULT);
      groups_.emplace(path, group);
      H5Gclose(group);
    }
    return groups_.at(path);
  }

  void attach(const H5::H5Object& object, const std::string& name, const std::string& text) const {
    object.createAttribute(name, text_, scalar_).write(text_, text);
  }

  template <class Number>
  void attach(const H5::H5Object& object, const std::string& name, Number number) const {
    object.createAttribute(name, type_of<Number>(), scalar_).write(type_of<Number>(), &number);
  }

  void describe(const H5::DataSet& data, const std::string& unit, const std::string& text) const {
    attach(data, "unit", unit);
    attach(data, "description", text);
  }

  H5::DataSet store(const H5::Group& group, const std::string& name, const H5::DataType& type,
                    const H5::DataSpace& shape, const void* values) const {
    const H5::DataSet data = group.createDataSet(name, type, shape, data_creation_);
    if (shape.getSimpleExtentNpoints() > 0) data.write(values, type);
    return data;
  }

  template <class Number>
  H5::DataSet store(const H5::Group& group, const std::string& name,
                    const std::vector<Number>& values) const {
    return store(group, name, type_of<Number>(), rows_of(values.size()), values.data());
  }

  H5::DataSet store(const H5::Group& group, const std::string& name,
                    const std::vector<std::string>& values) const {
    std::size_t width = 1;
    for (const std::string& text : values) width = std::max(width, text.size() + 1);
    std::string padded(width * values.size(), '\0');
    for (std::size_t row = 0; row < values.size(); ++row) {
      values[row].copy(&padded[row * width], width);
    }
    return store(group, name, text_type(width), rows_of(values.size()), padded.data());
  }

  H5::DataSet store(const H5::Group& group, const std::string& name,
                    const Categories& values) const {
    const H5::EnumType type{H5::IntType(H5::PredType::NATIVE_UINT8)};
    std::uint8_t code = 0;
    for (const std::string& word : values.words) {
      type.insert(word, &code);
      ++code;
    }
    return store(group, name, type, rows_of(values.codes.size()), values.codes.data());
  }

  H5::PropList group_creation_{H5P_GROUP_CREATE};
  H5::DSetCreatPropList data_creation_;
  H5::StrType text_ = text_type(H5T_VARIABLE);
  H5::DataSpace scalar_;
  std::unique_ptr<H5::H5File> file_;
  std::map<std::string, H5::Group> groups_;
};

}  // namespace

std::string earlier_attribute(const OutputFile& file, const std::string& name) {
  if (!file.has_contents()) return "";
  H5::Exception::dontPrint();
  try {
    const H5::H5File earlier(file.path(), H5F_ACC_RDONLY, {}, unlocked());
    const H5::Attribute attribute = earlier.openAttribute(name);
    std::string text;
    attribute.read(attribute.getStrType(), text);
    return text;
  } catch (const H5::Exception&) {
    return "";
  }
}

void check_replaceable(const OutputFile& file, const std::string& kind) {
  file.check_replaceable(
      earlier_attribute(file, "kind") == kind && earlier_attribute(file, "program") == "fabricsim",
      kind);
}

void write_hdf5(const OutputFile& file, const std::string& kind,
                const std::function<void(Hdf5Writer&)>& fill) {
  file.replace([&](const std::string& temporary) {
    H5::Exception::dontPrint();
    errno = 0;
    try {
      File writer(temporary);
      writer.attribute("/", "program", "fabricsim");
      writer.attribute("/", "version", version());
      writer.attribute("/", "format_version", kFormatVersion);
      writer.attribute("/", "kind", kind);
      fill(writer);
      writer.close();
    } catch (const H5::Exception& error) {
      throw std::system_error(errno, std::generic_category(), error.getDetailMsg());
    }
  });
}

}  // namespace fabricsim
