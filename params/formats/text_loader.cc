#include <algorithm>
#include <exception>
#include <utility>

#include "dynet_lite/params/files/fields.h"
#include "dynet_lite/params/formats/io.h"
#include "dynet_lite/params/formats/model_reader.h"
#include "dynet_lite/params/formats/pending_saves.h"
#include "dynet_lite/params/formats/text_format.h"

namespace dynet {
namespace {

using namespace detail;
using text_format::Record;
using Records = std::multimap<std::string, Record>;

/// Takes as many numbers as the record's shape holds.
std::vector<float> read_numbers(FileCursor& cursor, const Record& record, const char* what) {
  constexpr size_t kLongestNumber = 1024;
  const InputFile& file = cursor.file();
  const size_t count = record.dim.size();
  std::vector<float> numbers;
  numbers.reserve(std::min<uint64_t>(count, (record.end - cursor.position()) / 2));
  while (numbers.size() < count && skip_spaces(cursor)) {
    const std::string_view text = cursor.peek(kLongestNumber);
    const size_t length = parse_float(text, numbers.emplace_back());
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
  file.require(numbers.size() == count, record.name, ' ', record.dim, " has only ", numbers.size(),
               " of its ", count, ' ', what, "; the file is cut short");
  return numbers;
}

LoadedWeights read_record(const InputFile& file, const Record& record,
                          const ParameterStorageBase* target) {
  if (target != nullptr && !same_axes(record.dim, target->whole_dim())) {
    file.fail(record.name, " is ", record.dim, " in the file, but the model's ", target->name,
              " is ", target->whole_dim());
  }
  FileCursor cursor(file, record.start, record.end);
  LoadedWeights weights{record.dim, read_numbers(cursor, record, "values"), {}};
  const std::string& word = record.gradient_word;
  if (word.empty() ? skip_spaces(cursor) : word == text_format::kGradient) {
    weights.gradient = read_numbers(cursor, record, "gradients");
  }
  file.require(!skip_spaces(cursor), record.name, " has more than the ", record.dim.size(),
               " numbers that ", record.dim, " holds");
  return weights;
}

/// Pairs the model's parameters or its tables, in order, with such records under `prefix`.
void read_in_order(const InputFile& file, const Records& records, const std::string& prefix,
                   bool tables, const ParameterCollection& model,
                   std::vector<LoadedWeights>& loaded) {
  std::map<uint64_t, const Record*> by_position;
  for (auto next = records.lower_bound(prefix);
       next != records.end() && next->first.starts_with(prefix); ++next) {
    if (next->second.table == tables) by_position[next->second.start] = &next->second;
  }
  const size_t wanted = tables ? model.lookup_parameters_list().size() : model.size();
  auto next = by_position.begin();
  for (size_t i = 0; i < loaded.size(); ++i) {
    const ParameterStorageBase& parameter = *model.get_storage().all_params[i];
    if ((parameter.table != nullptr) != tables) continue;
    if (next == by_position.end()) {
      file.fail("there is nothing for ", parameter.name, ": the file has ", by_position.size(), ' ',
                text_format::tag(tables), prefix.empty() ? "" : " under the key " + prefix,
                " and the model ", wanted, "; it is cut short, or holds another model");
    }
    loaded[i] = read_record(file, *(next++)->second, &parameter);
  }
  if (next == by_position.end()) return;
  file.fail("the model has no place for ", text_format::tag(tables), ' ', next->second->name,
            ": it has only ", wanted, " of that kind");
}

class TextReader final : public ModelReader {
  /// Returns read(file, records). What a living saver has written comes before the old file.
  template <class Read>
  auto from_newest(const Read& read) {
    std::exception_ptr pending_error;
    if (Descriptor pending = pending_saves::open(path_); pending.is_open()) {
      try {
        const InputFile file(path_, std::move(pending), InputFile::Access::kAnywhere);
        return read(file, cache_.of(file)->records);
      } catch (const std::runtime_error&) {
        pending_error = std::current_exception();
      }
    }
    try {
      const InputFile file(path_, InputFile::Access::kAnywhere);
      return read(file, cache_.of(file)->records);
    } catch (const std::runtime_error&) {
      std::rethrow_exception(pending_error ? pending_error : std::current_exception());
    }
  }

  std::string path_;
  IndexCache<text_format::Index> cache_;

 public:
  explicit TextReader(std::string path) : path_(std::move(path)) {}

  LoadedWeights read(const std::string& key, bool table,
                     const ParameterStorageBase* target) override {
    require(!key.empty(), "TextFileLoader: give the key of the parameter to load");
    return from_newest([&](const InputFile& file, const Records& records) {
      for (auto [next, end] = records.equal_range(key); next != end; ++next) {
        if (next->second.table == table) return read_record(file, next->second, target);
      }
      file.fail("there is no ", text_format::tag(table), " with the key ", key,
                records.empty() ? "; the file is empty" : "; one key is " + records.begin()->first);
    });
  }

  std::vector<LoadedWeights> read_all(const ParameterCollection& model,
                                      const std::string& key) override {
    return from_newest([&](const InputFile& file, const Records& records) {
      std::vector<LoadedWeights> loaded(model.get_storage().all_params.size());
      for (const bool tables : {false, true}) {
        read_in_order(file, records, key_as_prefix(key), tables, model, loaded);
      }
      return loaded;
    });
  }
};

}  // namespace

TextFileLoader::TextFileLoader(const std::string& filename)
    : FileLoader(std::make_shared<TextReader>(filename)) {}

void load_dynet_model(std::string filename, ParameterCollection* model) {
  require(model != nullptr, "load_dynet_model: the model is null");
  TextFileLoader(filename).populate(*model, "/model");
}

}  // namespace dynet
