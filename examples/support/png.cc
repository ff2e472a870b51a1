#include "support/png.h"

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstring>
#include <fstream>

#define STB_IMAGE_WRITE_IMPLEMENTATION
#include <stb_image_write.h>

#include "support/files.h"

namespace examples {

void write_png(const std::string& path, unsigned width, const std::vector<float>& pixels) {
  std::vector<unsigned char> gray(pixels.size());
  std::ranges::transform(pixels, gray.begin(), [](float pixel) {
    return std::lround(255 * std::clamp(pixel, 0.F, 1.F));
  });
  // stbi_write_png would not notice a full disk.
  std::ofstream file(path, std::ios::binary);
  const auto write = [](void* stream, void* bytes, int count) {
    static_cast<std::ofstream*>(stream)->write(static_cast<const char*>(bytes), count);
  };
  const int encoded = stbi_write_png_to_func(write, &file, width, gray.size() / width,
                                             /*comp=*/1, gray.data(), width);
  file.close();
  if (encoded == 0 || !file) {
    throw FileError(path, std::string("cannot write the file: ") + std::strerror(errno));
  }
}

}  // namespace examples
