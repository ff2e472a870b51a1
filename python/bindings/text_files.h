#pragma once

// The methods by which parameters and collections use DyNet's text files.

#include <dynet/io.h>

#include "arguments.h"

namespace dynet::python {

/// `item_of` gives what a saver takes for an instance of the class.
template <class Type, class... Bases, class ItemOf>
void def_text_files(nb::class_<Type, Bases...>& type, const char* key_of_save, ItemOf item_of) {
  const auto save = [item_of](Type& self, const Path& file, const std::string& key, Flag append) {
    without_gil([&] {
      TextFileSaver saver(file, append);
      saver.save(item_of(self), key);
      saver.commit();
    });
  };
  const auto populate = [item_of](Type& self, const Path& file, const std::string& key) {
    without_gil([&] { TextFileLoader(file).populate(item_of(self), key); });
  };
  const char* doc =
      "Writes the weights in DyNet's text format, under a key or else their own name.";
  def(type, "save", save, "fname"_a, nb::arg(key_of_save) = "", "append"_a = false, doc);
  def(type, "write_to_textfile", save, "fname"_a, "key"_a = "", "append"_a = false, doc);
  for (const char* name : {"populate", "populate_from_textfile"}) {
    def(type, name, populate, "fname"_a, "key"_a = "",
        "Reads the weights from a file in DyNet's text format. If that fails, none has changed.");
  }
}

}  // namespace dynet::python
