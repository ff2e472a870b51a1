#include "dynet_lite/params/formats/io.h"

#include "dynet_lite/params/formats/model_reader.h"

namespace dynet::detail {

void FileLoader::populate(ParameterCollection& model, const std::string& key) {
  const std::vector<LoadedWeights> loaded = reader_->read_all(model, key);
  for (size_t i = 0; i < loaded.size(); ++i)
    loaded[i].assign_to(*model.get_storage().all_params[i]);
}

void FileLoader::populate(Parameter& param, const std::string& key) {
  reader_->read(key, /*table=*/false, &param.get_storage()).assign_to(*param.p);
}

void FileLoader::populate(LookupParameter& lookup_param, const std::string& key) {
  reader_->read(key, /*table=*/true, &lookup_param.get_storage()).assign_to(*lookup_param.p);
}

Parameter FileLoader::load_param(ParameterCollection& model, const std::string& key) {
  const LoadedWeights weights = reader_->read(key, /*table=*/false, nullptr);
  Parameter parameter = model.add_under_key(key, weights.dim);
  weights.assign_to(*parameter.p);
  return parameter;
}

LookupParameter FileLoader::load_lookup_param(ParameterCollection& model, const std::string& key) {
  const LoadedWeights weights = reader_->read(key, /*table=*/true, nullptr);
  Dim row = weights.dim;
  row.delete_dim(row.nd - 1);
  LookupParameter table = model.add_under_key(key, weights.dim[weights.dim.nd - 1], row);
  weights.assign_to(*table.p);
  return table;
}

}  // namespace dynet::detail
