#include <algorithm>
#include <charconv>
#include <cmath>

#include "dynet_lite/devices/error.h"
#include "dynet_lite/params/files/output_file.h"
#include "dynet_lite/params/files/text_format.h"
#include "dynet_lite/params/files/weights.h"
#include "dynet_lite/params/io.h"

namespace dynet {

using detail::OutputFile;
using detail::require;
namespace format = detail::text_format;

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

void write_record(OutputFile& file, std::string_view kind, std::string name,
                  const ParameterStorageBase& parameter) {
  std::ranges::replace_if(name, breaks_heading, '-');
  const bool gradient = parameter.has_grad();
  file.write(detail::join(kind, ' ', name, ' ', parameter.whole_dim(), ' ',
                          format::body_size(parameter.size(), gradient), ' ',
                          gradient ? format::kGradient : format::kNoGradient, '\n'));
  write_numbers(file, detail::true_weights(parameter));
  if (gradient) write_numbers(file, as_vector(parameter.whole_gradient()));
}

void save_one(OutputFile& file, std::string_view kind, const std::string& key,
              const ParameterStorageBase& parameter) {
  check_key(key);
  write_record(file, kind, key.empty() ? parameter.name : key, parameter);
  file.commit();
}

}  // namespace

TextFileSaver::TextFileSaver(const std::string& filename, bool append)
    : file_(std::make_unique<OutputFile>(
          filename, append ? OutputFile::Mode::kAppend : OutputFile::Mode::kReplaceInParts)) {}

TextFileSaver::~TextFileSaver() = default;

void TextFileSaver::save(const ParameterCollection& model, const std::string& key) {
  check_key(key);
  require(key.empty() || key.starts_with('/'), "TextFileSaver: the key \"", key,
          "\" of a collection must begin with '/'");
  for (const auto& parameter : model.parameters_list()) {
    write_record(*file_, format::kParameter, detail::name_under_key(model, *parameter, key),
                 *parameter);
  }
  for (const auto& table : model.lookup_parameters_list()) {
    write_record(*file_, format::kTable, detail::name_under_key(model, *table, key), *table);
  }
  file_->commit();
}

void TextFileSaver::save(const Parameter& param, const std::string& key) {
  save_one(*file_, format::kParameter, key, param.get_storage());
}

void TextFileSaver::save(const LookupParameter& param, const std::string& key) {
  save_one(*file_, format::kTable, key, param.get_storage());
}

void save_dynet_model(std::string filename, ParameterCollection* model) {
  require(model != nullptr, "save_dynet_model: the model is null");
  TextFileSaver(filename).save(*model, "/model");
}

}  // namespace dynet
