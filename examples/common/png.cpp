#include "examples/common/png.hpp"

#include "examples/common/input_file.hpp"
#include "examples/common/memory.hpp"

#include <png.h>

#include <algorithm>
#include <array>
#include <span>
#include <stdexcept>
#include <string>

namespace examples {
namespace {

/// libpng's state for one picture. Its failures throw, with `context` before the cause.
class Codec {
 public:
  enum class Direction { read, write };

  Codec(Direction direction, std::string context)
      : reading_(direction == Direction::read),
        context_(std::move(context)),
        png_((reading_ ? png_create_read_struct : png_create_write_struct)(
            PNG_LIBPNG_VER_STRING, &context_, fail, [](png_structp, png_const_charp) {})),
        info_(png_create_info_struct(png_)) {
    if (info_ == nullptr) {
      throw std::bad_alloc();
    }
    png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  }
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;
  ~Codec() {
    if (reading_) {
      png_destroy_read_struct(&png_, &info_, nullptr);
    } else {
      png_destroy_write_struct(&png_, &info_);
    }
  }

  [[nodiscard]] png_structp png() const { return png_; }
  [[nodiscard]] png_infop info() const { return info_; }

 private:
  [[noreturn]] static void fail(png_structp png, png_const_charp cause) {
    throw std::runtime_error(*static_cast<std::string*>(png_get_error_ptr(png)) + ": " + cause);
  }

  bool reading_;
  std::string context_;
  png_structp png_;
  png_infop info_;
};

void take_bytes(png_structp png, png_bytep to, std::size_t count) {
  auto& rest = *static_cast<std::span<const png_byte>*>(png_get_io_ptr(png));
  if (count > rest.size()) {
    png_error(png, "the file is cut short");
  }
  std::copy_n(rest.data(), count, to);
  rest = rest.subspan(count);
}

void give_bytes(png_structp png, png_bytep from, std::size_t count) {
  static_cast<OutputFile*>(png_get_io_ptr(png))->write(std::as_bytes(std::span(from, count)));
}

}  // namespace

Image read_png(const std::filesystem::path& path, double work_bytes) {
  const std::string context = "cannot read " + path.string();
  const std::vector<png_byte> contents = read_whole<png_byte>(path, [&](auto start) {
    if (png_sig_cmp(start.data(), 0, start.size()) != 0) {
      throw std::runtime_error(context + ": it is not a PNG file");
    }
  });
  std::span<const png_byte> rest = contents;
  const Codec codec(Codec::Direction::read, context);
  png_structp png = codec.png();
  png_infop info = codec.info();
  png_set_read_fn(png, &rest, take_bytes);
  png_read_info(png, info);

  Image image{png_get_image_width(png, info), png_get_image_height(png, info)};
  constexpr std::size_t best_compression = 1032;  // deflate's limit
  if (png_get_rowbytes(png, info) > contents.size() * best_compression / image.height) {
    png_error(png, "the file is cut short");  // found before taking memory for all that it claims
  }
  png_set_expand(png);
  const int passes = png_set_interlace_handling(png);
  png_read_update_info(png, info);
  image.channels = png_get_channels(png, info);
  image.sample_bytes = png_get_bit_depth(png, info) / 8;
  require_memory(path.string() + ", of " + std::to_string(image.width) + " by " +
                     std::to_string(image.height) + " pixels,",
                 image.width * image.height,
                 static_cast<double>(image.channels * image.sample_bytes) + work_bytes);
  image.bytes.resize(image.height * image.row_bytes());
  for (int pass = 0; pass < passes; ++pass) {
    for (std::size_t y = 0; y < image.height; ++y) {
      png_read_row(png, &image.bytes[y * image.row_bytes()], nullptr);
    }
  }
  png_read_end(png, nullptr);
  return image;
}

void write_png(OutputFile& file, const Image& image) {
  constexpr std::array types{PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                             PNG_COLOR_TYPE_RGB_ALPHA};
  const Codec codec(Codec::Direction::write, "cannot make a PNG");
  png_structp png = codec.png();
  png_set_write_fn(png, &file, give_bytes, [](png_structp) {});
  png_set_IHDR(png, codec.info(), image.width, image.height,
               static_cast<int>(8 * image.sample_bytes), types.at(image.channels - 1),
               PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  // At libpng's defaults, packing a picture takes longer than computing it.
  png_set_compression_level(png, 2);
  png_set_filter(png, PNG_FILTER_TYPE_DEFAULT, PNG_FILTER_SUB);
  png_write_info(png, codec.info());
  for (std::size_t y = 0; y < image.height; ++y) {
    png_write_row(png, &image.bytes[y * image.row_bytes()]);
  }
  png_write_end(png, nullptr);
  file.commit();
}

}  // namespace examples
