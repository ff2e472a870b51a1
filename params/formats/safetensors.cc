#include "dynet_lite/params/formats/safetensors.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <set>

#include <Eigen/Core>

#include "dynet_lite/params/files/file_cursor.h"
#include "dynet_lite/params/files/output_file.h"
#include "dynet_lite/params/formats/index_cache.h"
#include "dynet_lite/params/formats/safetensors_header.h"
#include "dynet_lite/params/formats/weights.h"

namespace dynet {

using detail::excerpt;
using detail::LoadedWeights;
using detail::SafetensorsHeader;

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

/// As JSON has it.
std::string listed(const Shape& numbers) {
  std::string text = "[";
  for (const uint64_t number : numbers) {
    if (text.size() > 1) text += ',';
    text += std::to_string(number);
  }
  return text + ']';
}

class Reader {
 public:
  Reader(const std::string& path, detail::IndexCache<SafetensorsHeader>& cache)
      : file_(path, detail::InputFile::Access::kAnywhere), header_(cache.of(file_)) {}

  LoadedWeights read(const std::string& name, bool table) const {
    const auto& tensors = header_->tensors;
    auto found = tensors.find(name);
    if (found == tensors.end()) found = tensors.find(dotted(name));
    if (found == tensors.end()) {
      file_.fail("there is no tensor named ", name, " or ", dotted(name),
                 tensors.empty() ? "" : "; the first is " + excerpt(tensors.begin()->first));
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
      file_.fail(name, " is ", listed(shape_of(weights.dim, table)),
                 " in the file, but the model's ", parameter.name, " needs ",
                 listed(shape_of(parameter.whole_dim(), table)));
    }
    return weights;
  }

 private:
  using Entry = SafetensorsHeader::Entry;

  Dim dim_of(const std::string& name, const Entry& entry, bool table, size_t element_size) const {
    Shape axes = entry.shape.empty() ? Shape{1} : entry.shape;
    file_.require(axes.size() <= DYNET_MAX_TENSOR_DIM, name, " has ", axes.size(),
                  " axes; the most is ", DYNET_MAX_TENSOR_DIM);
    if (table && axes.size() == 1) axes = Shape{axes[0], 1};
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
    const uint64_t base = header_->data_start;
    detail::FileCursor cursor(file_, base + entry.offsets[0], base + entry.offsets[1]);
    std::string_view block;
    for_each_element(weights.dim, table, [&](size_t /*in_file*/, size_t in_memory) {
      if (block.empty()) {
        block = cursor.peek(sizeof(Element));
        block.remove_suffix(block.size() % sizeof(Element));
        cursor.skip(block.size());
      }
      Element element;
      std::memcpy(static_cast<void*>(&element), block.data(), sizeof element);
      block.remove_prefix(sizeof element);
      const auto value = static_cast<float>(element);
      if constexpr (std::is_same_v<Element, double>) {
        file_.require(!std::isinf(value) || std::isinf(element), name, " holds ", element,
                      ", which is too large for a float; scale it down");
      }
      weights.values[in_memory] = value;
    });
    return weights;
  }

  detail::InputFile file_;
  std::shared_ptr<const SafetensorsHeader> header_;
};

void populate_one(const Reader& reader, const std::string& key, ParameterStorageBase& parameter) {
  reader.read_for(key.empty() ? parameter.name : key, parameter).assign_to(parameter);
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
    entries += detail::join(offset > 0 ? "," : "", detail::quoted_tensor_name(path, name),
                            R"(:{"dtype":"F32","shape":)",
                            listed(shape_of(parameter->whole_dim(), is_table(*parameter))),
                            R"(,"data_offsets":)", listed({offset, end}), '}');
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

SafetensorsLoader::SafetensorsLoader(const std::string& filename)
    : path_(filename), cache_(std::make_shared<detail::IndexCache<SafetensorsHeader>>()) {}

void SafetensorsLoader::populate(ParameterCollection& model, const std::string& key) {
  const Reader reader(path_, *cache_);
  const auto& parameters = model.get_storage().all_params;
  std::vector<LoadedWeights> loaded;
  loaded.reserve(parameters.size());
  for (const auto& parameter : parameters) {
    loaded.push_back(reader.read_for(detail::name_under_key(model, *parameter, key), *parameter));
  }
  for (size_t i = 0; i < parameters.size(); ++i) loaded[i].assign_to(*parameters[i]);
}

void SafetensorsLoader::populate(Parameter& param, const std::string& key) {
  populate_one(Reader(path_, *cache_), key, param.get_storage());
}

void SafetensorsLoader::populate(LookupParameter& lookup_param, const std::string& key) {
  populate_one(Reader(path_, *cache_), key, lookup_param.get_storage());
}

Parameter SafetensorsLoader::load_param(ParameterCollection& model, const std::string& key) {
  return Reader(path_, *cache_).read(key, false).add_parameter(model, key);
}

LookupParameter SafetensorsLoader::load_lookup_param(ParameterCollection& model,
                                                     const std::string& key) {
  return Reader(path_, *cache_).read(key, true).add_table(model, key);
}

}  // namespace dynet
