#include "dynet_lite/params/formats/safetensors_header.h"

#include <algorithm>
#include <cstring>

#include <nlohmann/json.hpp>

namespace dynet::detail {
namespace {

using Json = nlohmann::json;
using Tensors = std::map<std::string, SafetensorsHeader::Entry>;

/// Takes the header value by value. A parsed document would need many times the memory, and its
/// destructor allocates, which ends the process if there is no memory left.
class HeaderParser final : public Json::json_sax_t {
 public:
  HeaderParser(const InputFile& file, Tensors& tensors) : file_(file), tensors_(tensors) {}

  bool key(std::string& key) override {
    if (depth_ == kFile) {
      name_ = key;
      field_.clear();
      has_shape_ = false;
      file_.require(!tensors_.contains(key), "the header lists ", excerpt(key), " twice");
      entry_ = key == "__metadata__" ? nullptr : &tensors_[key];
    } else if (depth_ == kTensor && entry_ != nullptr) {
      field_ = key;
    }
    return true;
  }

  bool string(std::string& text) override {
    if (depth_ == kTensor && field_ == "dtype") entry_->type = text;
    return other_value();
  }
  bool number_unsigned(uint64_t number) override {
    if (depth_ != kList || list() == nullptr) return other_value();
    list()->push_back(number);
    return count_value();
  }
  bool null() override { return other_value(); }
  bool boolean(bool /*value*/) override { return other_value(); }
  bool number_integer(int64_t /*value*/) override { return other_value(); }
  bool number_float(double /*value*/, const std::string& /*text*/) override {
    return other_value();
  }
  bool binary(Json::binary_t& /*value*/) override { return other_value(); }

  bool start_object(size_t /*size*/) override { return other_value() && descend(); }
  bool start_array(size_t /*size*/) override {
    if (depth_ != kTensor || list() == nullptr) return other_value() && descend();
    list()->clear();
    if (field_ == "shape") has_shape_ = true;
    return count_value() && descend();
  }
  bool end_object() override {
    if (--depth_ == kFile && entry_ != nullptr) {
      file_.require(has_shape_, "the header is damaged: ", excerpt(name_), " has no shape");
    }
    return true;
  }
  bool end_array() override {
    --depth_;
    return true;
  }

  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& error) override {
    constexpr size_t kLongestCause = 200;  // It quotes the token, which may be all the header.
    file_.fail("the header is damaged: ", std::string_view(error.what()).substr(0, kLongestCause));
  }

 private:
  /// What the parser is inside of, at each depth.
  enum Depth { kFile = 1, kTensor, kList };

  /// Null unless the present field is a list of numbers.
  std::vector<uint64_t>* list() const {
    if (field_ == "shape") return &entry_->shape;
    return field_ == "data_offsets" ? &entry_->offsets : nullptr;
  }

  bool count_value() {
    constexpr int kMostValues = 1'000'000;
    file_.require(++values_ <= kMostValues, "the header has more than the limit of ", kMostValues,
                  " values; split the model over several files");
    return true;
  }
  bool other_value() {
    if (list() == nullptr) return count_value();
    file_.fail("the ", field_, " of ", excerpt(name_),
               " must be a list of whole numbers from 0 up");
  }
  bool descend() {
    constexpr int kDeepest = 8;
    file_.require(++depth_ <= kDeepest, "the header nests deeper than the limit of ", kDeepest);
    return true;
  }

  const InputFile& file_;
  Tensors& tensors_;
  int depth_ = 0;
  int values_ = 0;
  std::string name_;
  /// Null in the metadata, where `field_` stays empty.
  SafetensorsHeader::Entry* entry_ = nullptr;
  std::string field_;
  bool has_shape_ = false;
};

void check_coverage(const InputFile& file, const Tensors& tensors, uint64_t data_size) {
  std::multimap<std::vector<uint64_t>, std::string_view> by_offset;
  for (const auto& [name, entry] : tensors) {
    if (entry.offsets.size() != 2 || entry.offsets[0] > entry.offsets[1]) {
      file.fail("the data_offsets of ", excerpt(name), " are damaged");
    }
    by_offset.emplace(entry.offsets, name);
  }
  uint64_t end = 0;
  for (const auto& [offsets, name] : by_offset) {
    file.require(offsets[0] == end, "the data_offsets of ", excerpt(name),
                 " leave a gap or overlap another tensor");
    end = offsets[1];
    file.require(end <= data_size, "the file is cut short in ", excerpt(name));
  }
  file.require(end == data_size, data_size - end, " bytes follow the last tensor");
}

}  // namespace

SafetensorsHeader::SafetensorsHeader(const InputFile& file) {
  constexpr uint64_t kLongestHeader = 100'000'000;  // The format's own limit.
  const std::string start = file.read(0, InputFile::kSignatureSize);
  uint64_t length = 0;
  if (start.size() > sizeof length && start[sizeof length] == '{') {
    std::memcpy(&length, start.data(), sizeof length);
  }
  if (length == 0) {
    file.reject_known_format(start);
    file.fail("this is not a safetensors file, or it is cut short: it begins ", excerpt(start));
  }
  file.require(length <= std::min(file.size() - sizeof length, kLongestHeader), "a header of ",
               length, " bytes is too long; the file is cut short or damaged");
  HeaderParser parser(file, tensors);
  Json::sax_parse(file.read(sizeof length, length), &parser);
  data_start = sizeof length + length;
  check_coverage(file, tensors, file.size() - data_start);
}

std::string quoted_tensor_name(const std::string& path, const std::string& name) {
  try {
    return Json(name).dump();
  } catch (const Json::type_error&) {
    fail(path, ": the name ", excerpt(name), " is not UTF-8, as safetensors requires");
  }
}

}  // namespace dynet::detail
