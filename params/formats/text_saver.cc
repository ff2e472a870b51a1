#include <algorithm>
#include <charconv>
#include <cmath>
#include <exception>
#include <optional>
#include <set>
#include <stdexcept>

#include "dynet_lite/devices/util/error.h"
#include "dynet_lite/params/files/output_file.h"
#include "dynet_lite/params/formats/io.h"
#include "dynet_lite/params/formats/pending_saves.h"
#include "dynet_lite/params/formats/text_format.h"
#include "dynet_lite/params/formats/weights.h"

namespace dynet {

using namespace detail;

namespace {

bool breaks_header(unsigned char c) { return c <= ' ' || c == '#'; }

void write_numbers(OutputFile& file, const std::vector<float>& numbers) {
  constexpr int kDecimals = 8;
  for (const float number : numbers) {
    char field[text_format::kNumberWidth];
    std::ranges::fill(field, ' ');
    field[0] = std::signbit(number) ? '-' : '+';
    std::to_chars(field + 1, std::end(field), std::abs(number), std::chars_format::scientific,
                  kDecimals);
    file.write({field, sizeof field});
  }
  file.write("\n");
}

}  // namespace

/// Decides when the new file takes the old one's place: once it has all of the old one's keys, or
/// else when the saver ends without an error.
class TextFileSaver::Writer {
 public:
  Writer(const std::string& path, OutputFile::Mode mode) : file_(path, mode) {
    if (!file_.is_temporary() || !file_.existed()) return;
    try {
      missing_ =
          text_format::Index(InputFile(file_.target(), InputFile::Access::kAnywhere)).records;
    } catch (const std::runtime_error&) {
      missing_.reset();
    }
  }
  ~Writer() {
    if (!pending_saves::remove(file_)) return;
    pending_saves::finish(file_, std::uncaught_exceptions() <= exceptions_at_start_);
  }

  void commit() {
    if (pending_saves::remove(file_)) file_.replace_target();
  }

  /// One call of `save`, in which `write` calls write_record. If an argument is refused, the saver
  /// stays fit for another try at the same `subject`; any other failure ends it.
  template <class Write>
  void save(const void* subject, const std::string& key, const Write& write) {
    pending_saves::remove(file_);
    try {
      unsaved_.insert(subject);
      require(std::ranges::none_of(key, breaks_header), "TextFileSaver: the key \"", key,
              "\" holds a space or '#'; leave them out");
      write();
      file_.sync();
      unsaved_.erase(subject);
      if (!file_.is_temporary()) return;
      if (missing_ && missing_->empty()) {
        file_.replace_target();
        pending_saves::supersede(file_);
      } else if (unsaved_.empty()) {
        pending_saves::add(file_);
      }
    } catch (const std::invalid_argument&) {
      throw;  // Arguments are checked before anything is written.
    } catch (...) {
      file_.roll_back();
      throw;
    }
  }

  template <class Handle>
  void save(const Handle& handle, const std::string& key) {
    save(handle.p.get(), key, [&] {
      const ParameterStorageBase& parameter = handle.get_storage();
      write_record(key.empty() ? parameter.name : key, parameter);
    });
  }

  void write_record(std::string name, const ParameterStorageBase& parameter) {
    std::ranges::replace_if(name, breaks_header, '-');
    const bool gradient = parameter.has_grad();
    file_.write(join(text_format::tag(parameter.table != nullptr), ' ', name, ' ',
                     parameter.whole_dim(), ' ', text_format::body_size(parameter.size(), gradient),
                     ' ', gradient ? text_format::kGradient : text_format::kNoGradient, '\n'));
    write_numbers(file_, true_weights(parameter));
    if (gradient) write_numbers(file_, as_vector(parameter.whole_gradient()));
    if (missing_ && missing_->contains(name)) missing_->erase(missing_->find(name));
  }

 private:
  OutputFile file_;
  /// The old file's records that the new one still lacks. None if it is not a text model.
  std::optional<std::multimap<std::string, text_format::Record>> missing_{std::in_place};
  /// What the saver was given and has not saved.
  std::set<const void*> unsaved_;
  int exceptions_at_start_ = std::uncaught_exceptions();
};

TextFileSaver::TextFileSaver(const std::string& filename, bool append) {
  if (append) pending_saves::commit(filename);
  writer_ = std::make_unique<Writer>(
      filename, append ? OutputFile::Mode::kAppend : OutputFile::Mode::kReplace);
}

TextFileSaver::~TextFileSaver() = default;

void TextFileSaver::save(const ParameterCollection& model, const std::string& key) {
  const auto write_list = [&](const auto& parameters) {
    for (const auto& p : parameters) writer_->write_record(name_under_key(model, *p, key), *p);
  };
  writer_->save(&model.get_storage(), key, [&] {
    require(key.empty() || key.starts_with('/'), "TextFileSaver: the key \"", key,
            "\" of a collection must begin with '/'");
    write_list(model.parameters_list());
    write_list(model.lookup_parameters_list());
  });
}

void TextFileSaver::save(const Parameter& param, const std::string& key) {
  writer_->save(param, key);
}

void TextFileSaver::save(const LookupParameter& param, const std::string& key) {
  writer_->save(param, key);
}

void TextFileSaver::commit() { writer_->commit(); }

void save_dynet_model(std::string filename, ParameterCollection* model) {
  require(model != nullptr, "save_dynet_model: the model is null");
  TextFileSaver saver(filename);
  saver.save(*model, "/model");
  saver.commit();
}

}  // namespace dynet
