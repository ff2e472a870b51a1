#include "dynet_lite/params/formats/safetensors.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <set>
#include <type_traits>
#include <utility>

#include <Eigen/Core>

#include "dynet_lite/params/files/file_cursor.h"
#include "dynet_lite/params/files/output_file.h"
#include "dynet_lite/params/formats/model_reader.h"
#include "dynet_lite/params/formats/safetensors_header.h"

namespace dynet {

using namespace detail;

namespace {

static_assert(std::endian::native == std::endian::little);

using Shape = std::vector<uint64_t>;

/// Whether the file has its last axis first. A table of scalars is stored as the vector that it is.
bool rows_first(const ParameterStorageBase& parameter) {
  return parameter.table != nullptr && parameter.whole_dim().nd > 1;
}

/// One item for each axis of a Dim, in the order of the file's axes.
Shape in_file_order(Shape items, bool table) {
  if (table) std::rotate(items.begin(), items.end() - 1, items.end());
  return items;
}

Shape shape_of(const Dim& dim, bool table) { return in_file_order({dim.d, dim.d + dim.nd}, table); }

/// Calls visit(position in memory) for each element, in the order of the file.
template <class Visit>
void for_each_element(const Dim& dim, bool table, Visit visit) {
  const Shape shape = shape_of(dim, table);
  Shape strides(dim.nd, 1);
  for (unsigned axis = 1; axis < dim.nd; ++axis) strides[axis] = strides[axis - 1] * dim[axis - 1];
  strides = in_file_order(strides, table);

  Shape index(shape.size());
  const size_t count = dim.size();
  for (size_t in_file = 0, in_memory = 0; in_file < count; ++in_file) {
    visit(in_memory);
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

using Entry = SafetensorsHeader::Entry;

Dim checked_dim(const InputFile& file, const std::string& name, Shape axes, bool table) {
  file.require(axes.size() <= DYNET_MAX_TENSOR_DIM, name, " has ", axes.size(),
               " axes; the most is ", DYNET_MAX_TENSOR_DIM);
  axes.resize(std::max<size_t>(axes.size(), table ? 2 : 1), 1);
  if (table) std::rotate(axes.begin(), axes.begin() + 1, axes.end());
  Dim dim;
  uint64_t count = 1;
  for (const uint64_t extent : axes) {
    file.require(extent <= kMaxTensorSize / count, name, " must have at most ", kMaxTensorSize,
                 " elements");
    count *= std::max<uint64_t>(extent, 1);
    dim.add_dim(extent);
  }
  return dim;
}

template <class Element>
LoadedWeights read_as(const InputFile& file, uint64_t data_start, const std::string& name,
                      const Entry& entry, bool table) {
  const Dim dim = checked_dim(file, name, entry.shape, table);
  const uint64_t bytes = entry.offsets[1] - entry.offsets[0];
  file.require(bytes == dim.size() * sizeof(Element), name, " has ", bytes, " bytes for ",
               dim.size(), " numbers of type ", entry.type, "; the header is damaged");
  LoadedWeights weights{dim, std::vector<float>(dim.size()), {}};
  FileCursor cursor(file, data_start + entry.offsets[0], data_start + entry.offsets[1]);
  for_each_element(dim, table, [&](size_t position) {
    Element element;
    std::memcpy(static_cast<void*>(&element), cursor.peek(sizeof element).data(), sizeof element);
    cursor.skip(sizeof element);
    const auto value = static_cast<float>(element);
    if constexpr (std::is_same_v<Element, double>) {
      file.require(!std::isinf(value) || std::isinf(element), name, " holds ", element,
                   ", which is too large for a float; scale it down");
    }
    weights.values[position] = value;
  });
  return weights;
}

/// Whether a key of a state dict could mean a filter in PyTorch's order where a parameter has the
/// order of the ops. In any other shape, the wrong order shows as the wrong shape.
bool passes_for_filter(const ParameterStorageBase& parameter, const std::string& key) {
  const Dim d = parameter.whole_dim();
  const bool is_ambiguous = d.nd == 3 ? d[0] == d[2] : d == Dim({d[0], d[0], d[0], d[0]});
  return is_ambiguous && d[0] > 1 && !parameter.is_pytorch_filter && parameter.table == nullptr &&
         (key == "weight" || key.ends_with(".weight"));
}

LoadedWeights read_tensor(const InputFile& file, const SafetensorsHeader& header,
                          const std::string& name, bool table, const ParameterStorageBase* target) {
  const auto& tensors = header.tensors;
  const auto found = tensors.find(tensors.contains(name) ? name : dotted(name));
  if (found == tensors.end()) {
    file.fail("there is no tensor named ", name, name == dotted(name) ? "" : " or " + dotted(name),
              tensors.empty() ? "" : "; the first is " + excerpt(tensors.begin()->first));
  }
  const std::string& type = found->second.type;
  const auto read = type == "F32"    ? &read_as<float>
                    : type == "F16"  ? &read_as<Eigen::half>
                    : type == "BF16" ? &read_as<Eigen::bfloat16>
                    : type == "F64"  ? &read_as<double>
                                     : nullptr;
  if (!read) file.fail(name, " has the type ", excerpt(type), "; convert it to F32, F16 or BF16");
  if (target != nullptr) table = rows_first(*target);
  LoadedWeights weights = read(file, header.data_start, name, found->second, table);
  if (target != nullptr && !same_axes(weights.dim, target->whole_dim())) {
    file.fail(name, " is ", listed(shape_of(weights.dim, table)), " in the file, but the model's ",
              target->name, " needs ", listed(shape_of(target->whole_dim(), table)));
  }
  if (target != nullptr && passes_for_filter(*target, found->first)) {
    file.fail(name,
              " may be a filter in PyTorch's order, which is not that of the ops; use a layer ",
              "of nn.h, or take the tensor as it is with load_param");
  }
  return weights;
}

class SafetensorsReader final : public ModelReader {
 public:
  explicit SafetensorsReader(std::string path) : path_(std::move(path)) {}

  LoadedWeights read(const std::string& key, bool table,
                     const ParameterStorageBase* target) override {
    const InputFile file(path_, InputFile::Access::kAnywhere);
    const std::string& name = key.empty() && target != nullptr ? target->name : key;
    return read_tensor(file, *cache_.of(file), name, table, target);
  }

  std::vector<LoadedWeights> read_all(const ParameterCollection& model,
                                      const std::string& key) override {
    const InputFile file(path_, InputFile::Access::kAnywhere);
    const auto header = cache_.of(file);
    std::vector<LoadedWeights> loaded;
    loaded.reserve(model.get_storage().all_params.size());
    for (const auto& p : model.get_storage().all_params) {
      loaded.push_back(read_tensor(file, *header, name_under_key(model, *p, key), false, p.get()));
    }
    return loaded;
  }

 private:
  std::string path_;
  IndexCache<SafetensorsHeader> cache_;
};

std::string state_dict_name(const ParameterCollection& model, const ParameterStorageBase& p) {
  return dotted(relative_name(model, p));
}

template <class NameOf>
std::string header_of(const std::string& path, const ParameterCollection& model,
                      const NameOf& name_of) {
  std::string entries;
  std::set<std::string> names;
  uint64_t offset = 0;
  for (const auto& parameter : model.get_storage().all_params) {
    const std::string name = name_of(*parameter);
    require(names.insert(name).second, path, ": two parameters are named ", name);
    const uint64_t end = offset + parameter->size() * sizeof(float);
    entries += join(entries.empty() ? "" : ",", quoted_tensor_name(path, name),
                    R"(:{"dtype":"F32","shape":)",
                    listed(shape_of(parameter->whole_dim(), rows_first(*parameter))),
                    R"(,"data_offsets":)", listed({offset, end}), '}');
    offset = end;
  }
  return '{' + entries + '}';
}

template <class NameOf>
void save_tensors(const std::string& filename, const ParameterCollection& model,
                  const NameOf& name_of) {
  std::string header = header_of(filename, model, name_of);
  header.append(-header.size() % sizeof(uint64_t), ' ');  // Aligns the data.
  const uint64_t length = header.size();

  OutputFile file(filename);
  file.write({reinterpret_cast<const char*>(&length), sizeof length});
  file.write(header);
  for (const auto& parameter : model.get_storage().all_params) {
    const std::vector<float> weights = true_weights(*parameter);
    std::vector<float> row_major(weights.size());
    auto next = row_major.begin();
    for_each_element(parameter->whole_dim(), rows_first(*parameter),
                     [&](size_t position) { *next++ = weights[position]; });
    file.write({reinterpret_cast<const char*>(row_major.data()), weights.size() * sizeof(float)});
  }
  file.commit();
}

}  // namespace

void save_safetensors(const std::string& filename, const ParameterCollection& model,
                      const std::string& key) {
  save_tensors(filename, model, [&](const auto& p) { return name_under_key(model, p, key); });
}

void save_state_dict(const std::string& filename, const ParameterCollection& model) {
  save_tensors(filename, model, [&](const auto& p) {
    std::string name = state_dict_name(model, p);
    require(!passes_for_filter(p, name), filename, ": ", name,
            " would pass for a filter in PyTorch's order; use a layer of nn.h, or another name");
    return name;
  });
}

void load_state_dict(const std::string& filename, ParameterCollection& model) {
  const InputFile file(filename, InputFile::Access::kAnywhere);
  const SafetensorsHeader header(file);
  const auto& parameters = model.get_storage().all_params;
  std::set<std::string> names;
  std::vector<LoadedWeights> loaded;
  for (const auto& p : parameters) {
    const std::string name = state_dict_name(model, *p);
    require(names.insert(name).second, filename, ": two parameters are named ", name);
    loaded.push_back(read_tensor(file, header, name, false, p.get()));
  }
  for (const auto& [name, entry] : header.tensors) {
    // PyTorch reads this count only for a batch norm without a momentum.
    file.require(names.contains(name) || name.ends_with("num_batches_tracked"),
                 "the model has no parameter for ", excerpt(name),
                 "; add the layer, or call load_safetensors, which passes over such tensors");
  }
  for (size_t i = 0; i < loaded.size(); ++i) loaded[i].assign_to(*parameters[i]);
}

SafetensorsLoader::SafetensorsLoader(const std::string& filename)
    : FileLoader(std::make_shared<SafetensorsReader>(filename)) {}

}  // namespace dynet
