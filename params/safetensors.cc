// The format: the length of a JSON header as 8 little-endian bytes, the header, and then the
// tensors in row-major order, with no gaps.

#include "dynet_lite/params/safetensors.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>
#include <set>

#include <Eigen/Core>
#include <nlohmann/json.hpp>

#include "dynet_lite/params/files/input_file.h"
#include "dynet_lite/params/files/output_file.h"
#include "dynet_lite/params/files/weights.h"

namespace dynet {

using detail::excerpt;
using detail::LoadedWeights;
using Json = nlohmann::json;

namespace {

static_assert(std::endian::native == std::endian::little);

using Shape = std::vector<uint64_t>;

/// A table whose rows have no axes is stored as the vector that it is.
bool is_table(const ParameterStorageBase& parameter) {
  return dynamic_cast<const LookupParameterStorage*>(&parameter) != nullptr &&
         parameter.whole_dim().nd > 1;
}

/// One item for each axis of a Dim, in the order of the file's axes.
Shape in_file_order(Shape items, bool table) {
  if (table) std::rotate(items.begin(), items.end() - 1, items.end());
  return items;
}

Shape shape_of(const Dim& dim, bool table) { return in_file_order({dim.d, dim.d + dim.nd}, table); }

/// Calls visit(position in the file, position in memory) for each element.
template <class Visit>
void for_each_element(const Dim& dim, bool table, Visit visit) {
  const Shape shape = shape_of(dim, table);
  Shape strides(dim.nd, 1);
  for (unsigned axis = 1; axis < dim.nd; ++axis) strides[axis] = strides[axis - 1] * dim[axis - 1];
  strides = in_file_order(strides, table);

  Shape index(shape.size());
  const size_t count = dim.size();
  for (size_t in_file = 0, in_memory = 0; in_file < count; ++in_file) {
    visit(in_file, in_memory);
    for (size_t axis = shape.size(); axis-- > 0;) {
      in_memory += strides[axis];
      if (++index[axis] < shape[axis]) break;
      in_memory -= strides[axis] * shape[axis];
      index[axis] = 0;
    }
  }
}

/// "/fc/weight" as PyTorch would name it: "fc.weight".
std::string dotted(std::string name) {
  if (name.starts_with('/')) name.erase(0, 1);
  std::ranges::replace(name, '/', '.');
  return name;
}

/// Parsed JSON takes many times the memory of its text, so its size is checked beforehand.
void check_header_limits(const detail::InputFile& file, std::string_view header) {
  constexpr int kDeepest = 8;
  constexpr int kMostValues = 1'000'000;
  int depth = 0;
  int values = 0;
  bool quoted = false;
  for (size_t i = 0; i < header.size(); ++i) {
    const char c = header[i];
    if (c == '\\') ++i;
    if (c == '"') quoted = !quoted;
    if (quoted) continue;
    const bool opens = c == '[' || c == '{';
    if (opens) ++depth;
    if (c == ']' || c == '}') --depth;
    if (opens || c == ',') ++values;
    file.require(depth <= kDeepest, "the header nests deeper than the limit of ", kDeepest);
    file.require(values <= kMostValues, "the header has more than the limit of ", kMostValues,
                 " values; split the model over several files");
  }
}

class Reader {
 public:
  explicit Reader(const std::string& path) : file_(path) {
    constexpr uint64_t kLongestHeader = 100'000'000;  // The format's own limit.
    std::string_view bytes = file_.bytes();
    uint64_t length = 0;
    if (bytes.size() <= sizeof length || bytes[sizeof length] != '{') {
      file_.reject_known_format();
      file_.fail("this is not a safetensors file, or it is cut short: it begins ", excerpt(bytes));
    }
    std::memcpy(&length, bytes.data(), sizeof length);
    bytes.remove_prefix(sizeof length);
    file_.require(length <= std::min<uint64_t>(bytes.size(), kLongestHeader), "a header of ",
                  length, " bytes is too long; the file is cut short or damaged");
    try {
      read_header(bytes.substr(0, length));
    } catch (const Json::exception& error) {
      constexpr size_t kLongestCause = 200;  // It quotes the token, which may be all the header.
      file_.fail("the header is damaged: ",
                 std::string_view(error.what()).substr(0, kLongestCause));
    }
    data_ = bytes.substr(length);
    check_coverage();
  }

  LoadedWeights read(const std::string& name, bool table) const {
    auto found = tensors_.find(name);
    if (found == tensors_.end()) found = tensors_.find(dotted(name));
    if (found == tensors_.end()) {
      file_.fail("there is no tensor named ", name, " or ", dotted(name),
                 tensors_.empty() ? "" : "; the first is " + excerpt(tensors_.begin()->first));
    }
    const Entry& entry = found->second;
    if (entry.type == "F32") return convert<float>(name, entry, table);
    if (entry.type == "F16") return convert<Eigen::half>(name, entry, table);
    if (entry.type == "BF16") return convert<Eigen::bfloat16>(name, entry, table);
    if (entry.type == "F64") return convert<double>(name, entry, table);
    file_.fail(name, " has the type ", excerpt(entry.type), "; convert it to F32, F16 or BF16");
  }

  LoadedWeights read_for(const std::string& name, const ParameterStorageBase& parameter) const {
    const bool table = is_table(parameter);
    LoadedWeights weights = read(name, table);
    if (!detail::same_axes(weights.dim, parameter.whole_dim())) {
      file_.fail(name, " is ", Json(shape_of(weights.dim, table)).dump(),
                 " in the file, but the model's ", parameter.name, " needs ",
                 Json(shape_of(parameter.whole_dim(), table)).dump());
    }
    return weights;
  }

 private:
  struct Entry {
    std::string type;
    Shape shape;
    Shape offsets;
  };

  Shape whole_numbers(const std::string& name, const Json& fields, const char* key) const {
    const Json& list = fields.at(key);
    if (!list.is_array() || !std::ranges::all_of(list, &Json::is_number_unsigned)) {
      file_.fail("the ", key, " of ", excerpt(name), " must be a list of whole numbers from 0 up");
    }
    return list.get<Shape>();
  }

  void read_header(std::string_view text) {
    check_header_limits(file_, text);
    const Json header = Json::parse(text);
    for (const auto& [name, fields] : header.items()) {
      if (name == "__metadata__") continue;
      Entry& entry = tensors_[name];
      fields.at("dtype").get_to(entry.type);
      entry.shape = whole_numbers(name, fields, "shape");
      entry.offsets = whole_numbers(name, fields, "data_offsets");
      if (entry.offsets.size() != 2 || entry.offsets[0] > entry.offsets[1]) {
        file_.fail("the data_offsets of ", excerpt(name), " are damaged");
      }
    }
  }

  /// The tensors must fill the data exactly.
  void check_coverage() const {
    std::multimap<Shape, std::string_view> by_offset;
    for (const auto& [name, entry] : tensors_) by_offset.emplace(entry.offsets, name);
    uint64_t end = 0;
    for (const auto& [offsets, name] : by_offset) {
      file_.require(offsets[0] == end, "the data_offsets of ", excerpt(name),
                    " leave a gap or overlap another tensor");
      end = offsets[1];
      file_.require(end <= data_.size(), "the file is cut short in ", excerpt(name));
    }
    file_.require(end == data_.size(), data_.size() - end, " bytes follow the last tensor");
  }

  Dim dim_of(const std::string& name, const Entry& entry, bool table, size_t element_size) const {
    Shape axes = entry.shape.empty() ? Shape{1} : entry.shape;
    file_.require(axes.size() <= DYNET_MAX_TENSOR_DIM, name, " has ", axes.size(),
                  " axes; the most is ", DYNET_MAX_TENSOR_DIM);
    if (table && axes.size() == 1) axes.push_back(1);
    if (table) std::rotate(axes.begin(), axes.begin() + 1, axes.end());
    Dim dim;
    uint64_t count = 1;
    for (const uint64_t extent : axes) {
      file_.require(extent > 0 && extent <= detail::kMaxTensorSize / count, name,
                    " must have 1 to ", detail::kMaxTensorSize, " elements");
      count *= extent;
      dim.add_dim(extent);
    }
    const uint64_t bytes = entry.offsets[1] - entry.offsets[0];
    file_.require(bytes == count * element_size, name, " has ", bytes, " bytes for ", count,
                  " numbers of type ", entry.type, "; the header is damaged");
    return dim;
  }

  template <class Element>
  LoadedWeights convert(const std::string& name, const Entry& entry, bool table) const {
    LoadedWeights weights;
    weights.dim = dim_of(name, entry, table, sizeof(Element));
    weights.values.resize(weights.dim.size());
    const char* source = data_.data() + entry.offsets[0];
    for_each_element(weights.dim, table, [&](size_t in_file, size_t in_memory) {
      Element element;
      std::memcpy(static_cast<void*>(&element), source + in_file * sizeof element, sizeof element);
      weights.values[in_memory] = static_cast<float>(element);
    });
    return weights;
  }

  detail::InputFile file_;
  std::map<std::string, Entry> tensors_;
  std::string_view data_;
};

void populate_one(const std::string& path, const std::string& key,
                  ParameterStorageBase& parameter) {
  Reader(path).read_for(key.empty() ? parameter.name : key, parameter).assign_to(parameter);
}

std::string header_of(const std::string& path, const ParameterCollection& model,
                      const std::string& key) {
  std::string entries;
  std::set<std::string> names;
  uint64_t offset = 0;
  for (const auto& parameter : model.get_storage().all_params) {
    const std::string name = detail::name_under_key(model, *parameter, key);
    detail::require(names.insert(name).second, path, ": two parameters are named ", name);
    const uint64_t end = offset + parameter->size() * sizeof(float);
    try {
      entries += detail::join(offset > 0 ? "," : "", Json(name), R"(:{"dtype":"F32","shape":)",
                              Json(shape_of(parameter->whole_dim(), is_table(*parameter))),
                              R"(,"data_offsets":)", Json(Shape{offset, end}), '}');
    } catch (const Json::type_error&) {
      detail::fail(path, ": the name ", excerpt(name), " is not UTF-8, as safetensors requires");
    }
    offset = end;
  }
  return '{' + entries + '}';
}

}  // namespace

void save_safetensors(const std::string& filename, const ParameterCollection& model,
                      const std::string& key) {
  std::string header = header_of(filename, model, key);
  header.append(-header.size() % sizeof(uint64_t), ' ');  // Aligns the data.
  const uint64_t length = header.size();

  detail::OutputFile file(filename);
  file.write({reinterpret_cast<const char*>(&length), sizeof length});
  file.write(header);
  for (const auto& parameter : model.get_storage().all_params) {
    const std::vector<float> weights = detail::true_weights(*parameter);
    std::vector<float> row_major(weights.size());
    for_each_element(
        parameter->whole_dim(), is_table(*parameter),
        [&](size_t in_file, size_t in_memory) { row_major[in_file] = weights[in_memory]; });
    file.write({reinterpret_cast<const char*>(row_major.data()), weights.size() * sizeof(float)});
  }
  file.commit();
}

void SafetensorsLoader::populate(ParameterCollection& model, const std::string& key) {
  const Reader reader(path_);
  const auto& parameters = model.get_storage().all_params;
  std::vector<LoadedWeights> loaded;
  loaded.reserve(parameters.size());
  for (const auto& parameter : parameters) {
    loaded.push_back(reader.read_for(detail::name_under_key(model, *parameter, key), *parameter));
  }
  for (size_t i = 0; i < parameters.size(); ++i) loaded[i].assign_to(*parameters[i]);
}

void SafetensorsLoader::populate(Parameter& param, const std::string& key) {
  populate_one(path_, key, param.get_storage());
}

void SafetensorsLoader::populate(LookupParameter& lookup_param, const std::string& key) {
  populate_one(path_, key, lookup_param.get_storage());
}

Parameter SafetensorsLoader::load_param(ParameterCollection& model, const std::string& key) {
  return Reader(path_).read(key, false).add_parameter(model, key);
}

LookupParameter SafetensorsLoader::load_lookup_param(ParameterCollection& model,
                                                     const std::string& key) {
  return Reader(path_).read(key, true).add_table(model, key);
}

}  // namespace dynet
