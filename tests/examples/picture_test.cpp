#include "examples/common/png.hpp"
#include "tests/examples/example.hpp"

#include <png.h>

#include <array>
#include <cmath>
#include <cstdio>
#include <numbers>
#include <random>

namespace ceria::test {
namespace {

namespace fs = std::filesystem;
using examples::Image;
using examples::read_png;

struct Format {
  int width;
  int height;
  int type;
  int depth;
  int interlace;
  std::size_t channels;  ///< once it is read
};

/// Writes random pixels with libpng itself. A palette gets a transparent entry.
void write_noise(const fs::path& path, const Format& format) {
  std::FILE* file = std::fopen(path.c_str(), "wb");
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
  png_infop info = png_create_info_struct(png);
  png_init_io(png, file);
  png_set_IHDR(png, info, format.width, format.height, format.depth, format.type, format.interlace,
               0, 0);
  if (format.type == PNG_COLOR_TYPE_PALETTE) {
    const std::array<png_color, 4> palette{{{0, 0, 0}, {255, 0, 9}, {1, 200, 3}, {7, 7, 255}}};
    const png_byte alpha = 17;
    png_set_PLTE(png, info, palette.data(), palette.size());
    png_set_tRNS(png, info, &alpha, 1, nullptr);
  }
  std::mt19937 random(1);
  std::vector<std::vector<png_byte>> rows(format.height,
                                          std::vector<png_byte>(png_get_rowbytes(png, info)));
  std::vector<png_bytep> pointers;
  for (std::vector<png_byte>& row : rows) {
    for (png_byte& byte : row) {
      byte = random();
    }
    pointers.push_back(row.data());
  }
  png_set_rows(png, info, pointers.data());
  png_write_png(png, info, PNG_TRANSFORM_IDENTITY, nullptr);
  png_destroy_write_struct(&png, &info);
  std::fclose(file);
}

TEST_F(Example, InterlacingChangesNoPixel) {
  write_noise(folder / "plain.png", {37, 11, PNG_COLOR_TYPE_RGB, 16, 0, 3});
  write_noise(folder / "interlaced.png", {37, 11, PNG_COLOR_TYPE_RGB, 16, 1, 3});
  EXPECT_EQ(read_png(folder / "plain.png").bytes, read_png(folder / "interlaced.png").bytes);
}

TEST_P(Placed, FftTakesEveryKindOfPngAndKeepsItsAlpha) {
  NEEDS_COMPILER_IF(GetParam() == "cpu");
  for (const Format& format :
       {Format{1, 1, PNG_COLOR_TYPE_GRAY, 8, 0, 1}, Format{1, 67, PNG_COLOR_TYPE_GRAY, 1, 1, 1},
        Format{521, 2, PNG_COLOR_TYPE_GRAY_ALPHA, 16, 0, 2},
        Format{13, 512, PNG_COLOR_TYPE_PALETTE, 2, 0, 4},
        Format{61, 47, PNG_COLOR_TYPE_RGB_ALPHA, 8, 1, 4}}) {
    write_noise(folder / "in.png", format);
    expect_success(Words{"fft", "in.png", "out.png"} + placement());
    const Image before = read_png(folder / "in.png");
    const Image after = read_png(folder / "out.png");
    ASSERT_EQ(after.channels, format.channels);
    ASSERT_EQ(after.bytes.size(),
              format.width * format.height * format.channels * (format.depth == 16 ? 2 : 1));
    for (std::size_t i = after.colour_channels();
         after.channels % 2 == 0 && i < after.width * after.height * after.channels;
         i += after.channels) {
      ASSERT_EQ(after.sample(i), before.sample(i));
    }
  }
}

TEST_F(Example, FftKeepsAFineWaveAndRemovesACoarseOne) {
  NEEDS_COMPILER();
  const auto wave = [](double cycles, std::size_t x) {
    return 10000 * std::sin(2 * std::numbers::pi * cycles * static_cast<double>(x) / 1009);
  };
  Image image{1009, 1, 1, 2, std::vector<std::uint8_t>(2018)};
  for (std::size_t x = 0; x < image.width; ++x) {
    image.set_sample(x, std::lround(25000 + wave(1, x) + wave(300, x)));
  }
  examples::OutputFile file(folder / "waves.png");
  examples::write_png(file, image);
  expect_success(Words{"fft", "waves.png", "-o", "waves.png", "--cutoff", "0.05"} + cpu_alone);
  image = read_png(folder / "waves.png");
  for (std::size_t x = 0; x < image.width; ++x) {
    ASSERT_NEAR(image.sample(x), 32767.5 + wave(300, x), 4);
  }
}

TEST_F(Example, FftExplainsBadInputAndKeepsTheOldOutput) {
  write_noise(folder / "good.png", {50, 50, PNG_COLOR_TYPE_GRAY, 8, 0, 1});
  std::string bytes = read_file(folder / "good.png");
  folder.write("short.png", bytes.substr(0, bytes.size() / 2));
  bytes[bytes.size() / 2] ^= 1;
  folder.write("garbled.png", bytes);
  folder.write("text.png", "not a picture");
  folder.write("empty.png", "");
  folder.write("filtered.png", "old");
  expect_failure({"fft", "short.png"}, 1, "short.png: the file is cut short");
  expect_failure({"fft", "garbled.png"}, 1, "garbled.png: IDAT");
  expect_failure({"fft", "text.png"}, 1, "text.png: it is not a PNG");
  expect_failure({"fft", "empty.png"}, 1, "empty.png: it is not a PNG");
  expect_failure({"fft", "missing.png"}, 1, "missing.png: No such file");
  expect_failure({"fft", "."}, 1, "Is a directory");
  expect_failure({"fft", "good.png", "no/out.png"}, 1, "cannot write no/out.png");
  expect_failure({"fft", "good.png", "--devices", "opencl:99"}, 1, "opencl:99");
  expect_failure({"fft"}, 2, "INPUT");
  EXPECT_EQ(read_file(folder / "filtered.png"), "old");
}

const Words small_set{"mandelbrot", "--width", "101", "--height", "263", "--iterations", "50"};

TEST_P(Placed, MandelbrotDrawsTheSamePictureAnywhere) {
  NEEDS_COMPILER();
  expect_success(small_set + Words{"-o", "cpu.png"} + cpu_alone);
  expect_success(small_set + placement());
  const Image image = read_png(folder / "mandelbrot.png");
  EXPECT_EQ(image.bytes, read_png(folder / "cpu.png").bytes);
  EXPECT_EQ(image.bytes[3 * (131 * 101 + 50)], 0) << "the centre is in the set";
  EXPECT_GT(image.bytes[0], 0) << "the corner is not";
}

TEST_P(Placed, MandelbrotTintsWhatADeviceComputed) {
  const RunResult result = run(small_set + Words{"--tint"} + placement());
  const Image image = read_png(folder / "mandelbrot.png");
  std::size_t green = 0;
  for (std::size_t i = 0; i < image.bytes.size(); i += 3) {
    green += image.bytes[i + 1] > image.bytes[i + 2] ? 1 : 0;
  }
  EXPECT_EQ(green > 0, contains(result.err, "opencl:")) << result;
  EXPECT_EQ(green < image.width * image.height, contains(result.err, "ran on: CPU")) << result;
}

TEST_F(Example, OutputGoesThroughLinksPipesAndStandardOutput) {
  NEEDS_COMPILER();
  const fs::perms perms = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(folder.write("real.png", "old"), perms);
  fs::create_symlink("real.png", folder / "link.png");
  expect_success(small_set + Words{"-o", "link.png"} + cpu_alone);
  EXPECT_TRUE(fs::is_symlink(folder / "link.png"));
  EXPECT_EQ(fs::status(folder / "real.png").permissions(), perms);

  const Words to_standard_output = small_set + Words{"-o", "/dev/stdout"} + cpu_alone;
  const std::string picture = read_file(folder / "real.png");
  EXPECT_EQ(run(to_standard_output).out, picture);
  Words piped = Words{"sh", "-c", "\"$0\" \"$@\" | cat"} + to_standard_output;
  piped[3] = find_program("mandelbrot");
  EXPECT_EQ(run(piped).out, picture);
  expect_failure(small_set + Words{"-o", "/dev/full"} + cpu_alone, 1, "No space left");
  expect_failure(small_set + Words{"-o", "."} + cpu_alone, 1, "Is a directory");
}

TEST_F(Example, AnUnfinishedOutputLeavesOnlyTheOldFile) {
  examples::OutputFile(folder.write("kept", "old")).write(std::as_bytes(std::span("new")));
  EXPECT_EQ(read_file(folder / "kept"), "old");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 1);
}

TEST_P(Placed, EachSnapshotOfHeatShowsItsOwnStep) {
  NEEDS_COMPILER();
  const Words heat{"heat", "--width", "67", "--height", "43", "--snapshots"};
  expect_success(heat + Words{"a/b", "--steps", "20", "--every", "3"} + placement());
  expect_success(heat + Words{"c", "--steps", "9"} + cpu_alone);
  EXPECT_EQ(std::distance(fs::directory_iterator(folder / "a/b"), {}), 8);
  const Image ninth = read_png(folder / "a/b/heat-000009.png");
  EXPECT_EQ(ninth.bytes, read_png(folder / "c/heat-000009.png").bytes);
  EXPECT_NE(ninth.bytes, read_png(folder / "a/b/heat-000012.png").bytes);
}

TEST_F(Example, HeatExplainsABadSnapshotFolder) {
  NEEDS_COMPILER();
  expect_failure(Words{"heat", "--snapshots", folder.write("file", "")} + cpu_alone, 1,
                 "cannot make the folder");
}

}  // namespace
}  // namespace ceria::test
