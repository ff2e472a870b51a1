#include <algorithm>
#include <sstream>

#include "dynet_lite/params/files/fields.h"
#include "dynet_lite/params/files/text_format.h"
#include "dynet_lite/params/files/weights.h"
#include "dynet_lite/params/io.h"

namespace dynet {

using detail::excerpt;
using detail::InputFile;
using detail::LoadedWeights;
namespace format = detail::text_format;

namespace {

/// One parameter of a file, with its numbers still unread.
struct Record {
  std::string kind;
  std::string name;
  Dim dim;
  size_t count = 0;
  /// Empty in older files, where gradients may or may not follow.
  std::string gradient_word;
  std::string_view body;
};

bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

/// Returns whether any text is left.
bool skip_spaces(std::string_view& text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  return !text.empty();
}

Record read_heading(const InputFile& file, std::string_view line) {
  constexpr size_t kLongestHeading = 1 << 16;
  std::istringstream fields{std::string(line.substr(0, kLongestHeading))};
  fields.imbue(std::locale::classic());
  Record record;
  fields >> record.kind;
  if (record.kind != format::kParameter && record.kind != format::kTable) {
    file.fail("expected a line of a DyNet text model that begins ", format::kParameter, " or ",
              format::kTable, ", found ", excerpt(line));
  }
  size_t bytes = 0;  // Wrong once line ends have been converted, so unused.
  const bool complete = !(fields >> record.name >> record.dim >> bytes).fail();
  fields >> record.gradient_word;
  if (!complete || record.dim.bd != 1 || (record.dim.nd == 0 && record.kind == format::kTable) ||
      (!record.gradient_word.empty() && record.gradient_word != format::kGradient &&
       record.gradient_word != format::kNoGradient)) {
    file.fail("the heading ", excerpt(line), " is damaged or cut short");
  }
  try {
    record.count = detail::checked_size(record.name.c_str(), record.dim);
  } catch (const std::exception& error) {
    file.fail(error.what());
  }
  return record;
}

/// Where the next heading begins. In a file as it was written, finding it reads no number.
size_t body_length(const Record& record, std::string_view text) {
  const size_t usual = format::body_size(record.count, record.gradient_word == format::kGradient);
  if (usual < text.size() && text.substr(usual - 2, 3) == " \n#") return usual;
  return std::min(text.find('#'), text.size());
}

std::vector<Record> read_records(const InputFile& file) {
  std::vector<Record> records;
  for (std::string_view text = file.text(); skip_spaces(text);) {
    Record& record = records.emplace_back(read_heading(file, detail::take_line(text)));
    record.body = text.substr(0, body_length(record, text));
    text.remove_prefix(record.body.size());
  }
  return records;
}

/// Takes as many numbers as the record's shape holds.
std::vector<float> read_numbers(const InputFile& file, const Record& record, const char* what,
                                std::string_view& text) {
  std::vector<float> numbers;
  numbers.reserve(std::min(record.count, text.size() / 2));
  while (numbers.size() < record.count && skip_spaces(text)) {
    const size_t length = detail::parse_float(text, numbers.emplace_back());
    if (length == text.size() && length >= 4 && text[length - 4] == 'e') {
      text = {};  // An editor removed the last line end, but the exponent is whole.
    } else if (length == 0 || length == text.size() || !is_space(text[length])) {
      const std::string_view word(text.begin(), std::ranges::find_if(text, is_space));
      const char* cause = word.size() == text.size()    ? "the file is cut short"
                          : word.find(',') != word.npos ? "write points, not commas"
                                                        : "the file is damaged";
      file.fail("number ", numbers.size(), " of the ", what, " of ", record.name, " is ",
                excerpt(word), "; ", cause);
    } else {
      text.remove_prefix(length + 1);
    }
  }
  file.require(numbers.size() == record.count, record.name, ' ', record.dim, " has only ",
               numbers.size(), " of its ", record.count, ' ', what, "; the file is cut short");
  return numbers;
}

LoadedWeights read_body(const InputFile& file, const Record& record) {
  std::string_view text = record.body;
  LoadedWeights weights{record.dim, read_numbers(file, record, "values", text), {}};
  const bool gradient =
      record.gradient_word.empty() ? skip_spaces(text) : record.gradient_word == format::kGradient;
  if (gradient) weights.gradient = read_numbers(file, record, "gradients", text);
  file.require(!skip_spaces(text), record.name, " has more than the ", record.count,
               " numbers that ", record.dim, " holds");
  return weights;
}

LoadedWeights read_for(const InputFile& file, const Record& record,
                       const ParameterStorageBase& parameter) {
  file.require(detail::same_axes(record.dim, parameter.whole_dim()), record.name, " is ",
               record.dim, " in the file, but the model's ", parameter.name, " is ",
               parameter.whole_dim());
  return read_body(file, record);
}

Record find_record(const InputFile& file, std::string_view kind, const std::string& key) {
  detail::require(!key.empty(), "TextFileLoader: give the key of the parameter to load");
  const std::vector<Record> records = read_records(file);
  for (const Record& record : records) {
    if (record.kind == kind && record.name == key) return record;
  }
  file.fail("there is no ", kind, " with the key ", key,
            records.empty() ? "; the file is empty" : "; the first key is " + records[0].name);
}

void populate_one(const std::string& path, std::string_view kind, const std::string& key,
                  ParameterStorageBase& parameter) {
  const InputFile file(path);
  read_for(file, find_record(file, kind, key), parameter).assign_to(parameter);
}

/// Pairs the parameters, in order, with the records of their kind under `prefix`.
template <class List>
std::vector<LoadedWeights> read_list(const InputFile& file, const std::vector<Record>& records,
                                     std::string_view kind, const std::string& prefix,
                                     const List& parameters) {
  const std::string place = prefix.empty() ? "" : " under the key " + prefix;
  std::vector<LoadedWeights> loaded;
  for (const Record& record : records) {
    if (record.kind != kind || !record.name.starts_with(prefix)) continue;
    file.require(loaded.size() < parameters.size(), "the model has no place for ", kind, ' ',
                 record.name, ": it has only ", parameters.size(), " of that kind");
    loaded.push_back(read_for(file, record, *parameters[loaded.size()]));
  }
  if (loaded.size() < parameters.size()) {
    file.fail("there is nothing for ", parameters[loaded.size()]->name, ": the file has ",
              loaded.size(), ' ', kind, place, " and the model ", parameters.size(),
              "; it is cut short, or holds another model");
  }
  return loaded;
}

}  // namespace

void TextFileLoader::populate(ParameterCollection& model, const std::string& key) {
  const InputFile file(path_);
  const std::vector<Record> records = read_records(file);
  const std::string prefix = detail::key_as_prefix(key);
  const auto& parameters = model.parameters_list();
  const auto& tables = model.lookup_parameters_list();
  const auto for_parameters = read_list(file, records, format::kParameter, prefix, parameters);
  const auto for_tables = read_list(file, records, format::kTable, prefix, tables);
  for (size_t i = 0; i < parameters.size(); ++i) for_parameters[i].assign_to(*parameters[i]);
  for (size_t i = 0; i < tables.size(); ++i) for_tables[i].assign_to(*tables[i]);
}

void TextFileLoader::populate(Parameter& param, const std::string& key) {
  populate_one(path_, format::kParameter, key, param.get_storage());
}

void TextFileLoader::populate(LookupParameter& lookup_param, const std::string& key) {
  populate_one(path_, format::kTable, key, lookup_param.get_storage());
}

Parameter TextFileLoader::load_param(ParameterCollection& model, const std::string& key) {
  const InputFile file(path_);
  return read_body(file, find_record(file, format::kParameter, key)).add_parameter(model, key);
}

LookupParameter TextFileLoader::load_lookup_param(ParameterCollection& model,
                                                  const std::string& key) {
  const InputFile file(path_);
  return read_body(file, find_record(file, format::kTable, key)).add_table(model, key);
}

void load_dynet_model(std::string filename, ParameterCollection* model) {
  detail::require(model != nullptr, "load_dynet_model: the model is null");
  TextFileLoader(filename).populate(*model, "/model");
}

}  // namespace dynet
