#include <algorithm>

#include "dynet_lite/params/files/fields.h"
#include "dynet_lite/params/formats/index_cache.h"
#include "dynet_lite/params/formats/io.h"
#include "dynet_lite/params/formats/text_format.h"
#include "dynet_lite/params/formats/text_index.h"
#include "dynet_lite/params/formats/waiting_drafts.h"
#include "dynet_lite/params/formats/weights.h"

namespace dynet {

using detail::excerpt;
using detail::FileCursor;
using detail::InputFile;
using detail::is_space;
using detail::LoadedWeights;
using detail::TextIndex;
namespace format = detail::text_format;

namespace {

/// Takes as many numbers as the record's shape holds.
std::vector<float> read_numbers(FileCursor& cursor, const TextIndex::Record& record,
                                const char* what) {
  constexpr size_t kLongestNumber = 1024;
  const InputFile& file = cursor.file();
  std::vector<float> numbers;
  numbers.reserve(std::min<uint64_t>(record.count, (record.end - cursor.position()) / 2));
  while (numbers.size() < record.count && skip_spaces(cursor)) {
    const std::string_view text = cursor.peek(kLongestNumber);
    const size_t length = detail::parse_float(text, numbers.emplace_back());
    if (length == text.size() && length >= 4 && text[length - 4] == 'e') {
      cursor.skip(length);  // An editor removed the last line end, but the exponent is whole.
    } else if (length == 0 || length == text.size() || !is_space(text[length])) {
      const std::string_view word(text.begin(), std::ranges::find_if(text, is_space));
      const char* cause = word.size() == text.size()    ? "the file is cut short"
                          : word.find(',') != word.npos ? "write points, not commas"
                                                        : "the file is damaged";
      file.fail("number ", numbers.size(), " of the ", what, " of ", record.name, " is ",
                excerpt(word), "; ", cause);
    } else {
      cursor.skip(length + 1);
    }
  }
  file.require(numbers.size() == record.count, record.name, ' ', record.dim, " has only ",
               numbers.size(), " of its ", record.count, ' ', what, "; the file is cut short");
  return numbers;
}

/// Reads from one file, and changes no model.
struct TextReader {
  LoadedWeights read(const TextIndex::Record& record) const {
    FileCursor cursor(file, record.start, record.end);
    LoadedWeights weights{record.dim, read_numbers(cursor, record, "values"), {}};
    const bool gradient = record.gradient_word.empty() ? skip_spaces(cursor)
                                                       : record.gradient_word == format::kGradient;
    if (gradient) weights.gradient = read_numbers(cursor, record, "gradients");
    file.require(!skip_spaces(cursor), record.name, " has more than the ", record.count,
                 " numbers that ", record.dim, " holds");
    return weights;
  }

  LoadedWeights read_for(const TextIndex::Record& record,
                         const ParameterStorageBase& parameter) const {
    file.require(detail::same_axes(record.dim, parameter.whole_dim()), record.name, " is ",
                 record.dim, " in the file, but the model's ", parameter.name, " is ",
                 parameter.whole_dim());
    return read(record);
  }

  const TextIndex::Record& find(std::string_view kind, const std::string& key) const {
    detail::require(!key.empty(), "TextFileLoader: give the key of the parameter to load");
    if (const TextIndex::Record* record = index->find(kind, key)) return *record;
    const auto& records = index->records();
    file.fail("there is no ", kind, " with the key ", key,
              records.empty() ? "; the file is empty" : "; the first key is " + records[0].name);
  }

  /// Pairs the parameters, in order, with the records of their kind under `prefix`.
  template <class List>
  std::vector<LoadedWeights> read_list(std::string_view kind, const std::string& prefix,
                                       const List& parameters) const {
    std::vector<LoadedWeights> loaded;
    for (const TextIndex::Record* record : index->under(kind, prefix)) {
      file.require(loaded.size() < parameters.size(), "the model has no place for ", kind, ' ',
                   record->name, ": it has only ", parameters.size(), " of that kind");
      loaded.push_back(read_for(*record, *parameters[loaded.size()]));
    }
    if (loaded.size() < parameters.size()) {
      file.fail("there is nothing for ", parameters[loaded.size()]->name, ": the file has ",
                loaded.size(), ' ', kind, prefix.empty() ? "" : " under the key " + prefix,
                " and the model ", parameters.size(), "; it is cut short, or holds another model");
    }
    return loaded;
  }

  const InputFile& file;
  std::shared_ptr<const TextIndex> index;
};

/// Returns read(reader). What a living saver has written for the path comes before the old file.
template <class Read>
auto read_newest(const std::string& path, detail::IndexCache<TextIndex>& cache, const Read& read) {
  constexpr auto kAnywhere = InputFile::Access::kAnywhere;
  std::exception_ptr draft_error;
  if (detail::Descriptor draft = detail::waiting_drafts::open(path); draft.is_open()) {
    try {
      const InputFile file(path, std::move(draft), kAnywhere);
      return read(TextReader{file, cache.of(file)});
    } catch (const std::runtime_error&) {
      draft_error = std::current_exception();
    }
  }
  try {
    const InputFile file(path, kAnywhere);
    return read(TextReader{file, cache.of(file)});
  } catch (const std::runtime_error&) {
    if (draft_error) std::rethrow_exception(draft_error);
    throw;
  }
}

}  // namespace

TextFileLoader::TextFileLoader(const std::string& filename)
    : path_(filename), cache_(std::make_shared<detail::IndexCache<TextIndex>>()) {}

void TextFileLoader::populate(ParameterCollection& model, const std::string& key) {
  const std::string prefix = detail::key_as_prefix(key);
  const auto& parameters = model.parameters_list();
  const auto& tables = model.lookup_parameters_list();
  const auto loaded = read_newest(path_, *cache_, [&](const TextReader& reader) {
    return std::pair{reader.read_list(format::kParameter, prefix, parameters),
                     reader.read_list(format::kTable, prefix, tables)};
  });
  for (size_t i = 0; i < parameters.size(); ++i) loaded.first[i].assign_to(*parameters[i]);
  for (size_t i = 0; i < tables.size(); ++i) loaded.second[i].assign_to(*tables[i]);
}

LoadedWeights TextFileLoader::read(std::string_view kind, const std::string& key,
                                   const ParameterStorageBase* target) const {
  return read_newest(path_, *cache_, [&](const TextReader& reader) {
    const TextIndex::Record& record = reader.find(kind, key);
    return target != nullptr ? reader.read_for(record, *target) : reader.read(record);
  });
}

void TextFileLoader::populate(Parameter& param, const std::string& key) {
  read(format::kParameter, key, &param.get_storage()).assign_to(param.get_storage());
}

void TextFileLoader::populate(LookupParameter& lookup_param, const std::string& key) {
  read(format::kTable, key, &lookup_param.get_storage()).assign_to(lookup_param.get_storage());
}

Parameter TextFileLoader::load_param(ParameterCollection& model, const std::string& key) {
  return read(format::kParameter, key, nullptr).add_parameter(model, key);
}

LookupParameter TextFileLoader::load_lookup_param(ParameterCollection& model,
                                                  const std::string& key) {
  return read(format::kTable, key, nullptr).add_table(model, key);
}

void load_dynet_model(std::string filename, ParameterCollection* model) {
  detail::require(model != nullptr, "load_dynet_model: the model is null");
  TextFileLoader(filename).populate(*model, "/model");
}

}  // namespace dynet
