#include <algorithm>
#include <charconv>
#include <cmath>
#include <exception>
#include <optional>
#include <set>

#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/params/files/output_file.h"
#include "dynet_lite/params/formats/io.h"
#include "dynet_lite/params/formats/text_format.h"
#include "dynet_lite/params/formats/text_index.h"
#include "dynet_lite/params/formats/waiting_drafts.h"
#include "dynet_lite/params/formats/weights.h"

namespace dynet {

using detail::OutputFile;
using detail::require;
using detail::TextIndex;
namespace format = detail::text_format;
namespace waiting_drafts = detail::waiting_drafts;

namespace {

bool breaks_heading(unsigned char c) { return c <= ' ' || c == '#'; }

void check_key(const std::string& key) {
  require(std::ranges::none_of(key, breaks_heading), "TextFileSaver: the key \"", key,
          "\" holds a space or '#'; leave them out");
}

void write_numbers(OutputFile& file, const std::vector<float>& numbers) {
  constexpr int kDecimals = 8;
  for (const float number : numbers) {
    char field[format::kNumberWidth];
    std::ranges::fill(field, ' ');
    field[0] = std::signbit(number) ? '-' : '+';
    std::to_chars(field + 1, std::end(field), std::abs(number), std::chars_format::scientific,
                  kDecimals);
    file.write({field, sizeof field});
  }
  file.write("\n");
}

/// None if the file cannot be read as a text model.
std::optional<std::multiset<std::string>> keys_in(const std::string& path) {
  try {
    const TextIndex index(detail::InputFile(path, detail::InputFile::Access::kAnywhere));
    std::multiset<std::string> keys;
    for (const TextIndex::Record& record : index.records()) keys.insert(record.name);
    return keys;
  } catch (const std::runtime_error&) {
    return {};
  }
}

}  // namespace

/// Decides when the new file takes the old one's place: once it has all of the old one's keys, or
/// else when the saver ends well.
class TextFileSaver::Writer {
 public:
  Writer(const std::string& path, OutputFile::Mode mode) : file_(path, mode) {
    if (file_.is_draft() && file_.existed()) old_keys_ = keys_in(file_.target());
  }
  ~Writer() {
    if (!waiting_drafts::withdraw(file_)) return;
    waiting_drafts::settle(file_, std::uncaught_exceptions() <= exceptions_at_start_);
  }

  void finish() {
    if (waiting_drafts::withdraw(file_)) file_.publish();
  }

  /// One call of `save`. `check` throws if its arguments are refused, which leaves the saver fit
  /// for another try at the same `subject`. `write` calls write_record.
  template <class Check, class Write>
  void save(const void* subject, const Check& check, const Write& write) {
    waiting_drafts::withdraw(file_);
    undo_if_throws([&] { unsaved_.insert(subject); });
    check();
    undo_if_throws([&] {
      write();
      file_.sync();
      unsaved_.erase(subject);
      if (!file_.is_draft()) return;
      if (old_keys_ && old_keys_->empty()) {
        file_.publish();
        waiting_drafts::supersede_by(file_);
      } else if (unsaved_.empty()) {
        waiting_drafts::enter(file_);
      }
    });
  }

  void write_record(std::string_view kind, std::string name,
                    const ParameterStorageBase& parameter) {
    std::ranges::replace_if(name, breaks_heading, '-');
    const bool gradient = parameter.has_grad();
    file_.write(detail::join(kind, ' ', name, ' ', parameter.whole_dim(), ' ',
                             format::body_size(parameter.size(), gradient), ' ',
                             gradient ? format::kGradient : format::kNoGradient, '\n'));
    write_numbers(file_, detail::true_weights(parameter));
    if (gradient) write_numbers(file_, as_vector(parameter.whole_gradient()));
    if (old_keys_ && old_keys_->contains(name)) old_keys_->erase(old_keys_->find(name));
  }

  template <class Handle>
  void save_one(std::string_view kind, const Handle& handle, const std::string& key) {
    const auto check = [&] {
      check_key(key);
      handle.get_storage();  // Throws if the handle is empty.
    };
    save(handle.p.get(), check,
         [&] { write_record(kind, key.empty() ? handle.p->name : key, *handle.p); });
  }

 private:
  template <class Action>
  void undo_if_throws(const Action& action) {
    try {
      action();
    } catch (...) {
      file_.undo();
      throw;
    }
  }

  OutputFile file_;
  /// Those that the new file still lacks. None if the old file is not a text model.
  std::optional<std::multiset<std::string>> old_keys_{std::in_place};
  /// What the saver was given and has not saved.
  std::set<const void*> unsaved_;
  int exceptions_at_start_ = std::uncaught_exceptions();
};

TextFileSaver::TextFileSaver(const std::string& filename, bool append) {
  if (append) waiting_drafts::publish(filename);
  writer_ = std::make_unique<Writer>(
      filename, append ? OutputFile::Mode::kAppend : OutputFile::Mode::kReplace);
}

TextFileSaver::~TextFileSaver() = default;

void TextFileSaver::save(const ParameterCollection& model, const std::string& key) {
  const auto check = [&] {
    check_key(key);
    require(key.empty() || key.starts_with('/'), "TextFileSaver: the key \"", key,
            "\" of a collection must begin with '/'");
  };
  const auto write_list = [&](std::string_view kind, const auto& parameters) {
    for (const auto& parameter : parameters) {
      writer_->write_record(kind, detail::name_under_key(model, *parameter, key), *parameter);
    }
  };
  writer_->save(&model.get_storage(), check, [&] {
    write_list(format::kParameter, model.parameters_list());
    write_list(format::kTable, model.lookup_parameters_list());
  });
}

void TextFileSaver::save(const Parameter& param, const std::string& key) {
  writer_->save_one(format::kParameter, param, key);
}

void TextFileSaver::save(const LookupParameter& param, const std::string& key) {
  writer_->save_one(format::kTable, param, key);
}

void save_dynet_model(std::string filename, ParameterCollection* model) {
  require(model != nullptr, "save_dynet_model: the model is null");
  TextFileSaver saver(filename);
  saver.save(*model, "/model");
  saver.writer_->finish();  // Here a failure can still be thrown.
}

}  // namespace dynet
