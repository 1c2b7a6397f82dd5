#include <ATen/ATen.h>

#include <csetjmp>
#include <cstdio>

#include "src/io/images/formats.h"

// These need <cstdio>, and the second needs the first.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

namespace bndbm {
namespace {

class JpegReader {
 public:
  JpegReader() {
    info.err = jpeg_std_error(&errors_);
    info.client_data = this;
    errors_.error_exit = fail;
    errors_.emit_message = warn;
  }
  ~JpegReader() { jpeg_destroy_decompress(&info); }
  JpegReader(const JpegReader&) = delete;
  JpegReader& operator=(const JpegReader&) = delete;

  // libjpeg leaves by a long jump, so `work` must hold nothing that has a destructor.
  template <typename Work>
  void run(const Work& work) {
    if (setjmp(exit_) != 0) {  // NOLINT(modernize-avoid-setjmp-longjmp)
      TORCH_CHECK(false, kDamagedImage, message_.data());
    }
    work();
  }

  void open(std::string_view bytes) {
    run([&] {
      jpeg_create_decompress(&info);
      jpeg_mem_src(&info, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
      jpeg_save_markers(&info, JPEG_APP0 + 1, 0xFFFF);
      jpeg_read_header(&info, TRUE);
    });
  }

  jpeg_decompress_struct info{};

 private:
  static void fail(j_common_ptr common) {
    auto* self = static_cast<JpegReader*>(common->client_data);
    common->err->format_message(common, self->message_.data());
    std::longjmp(self->exit_, 1);  // NOLINT(modernize-avoid-setjmp-longjmp)
  }

  // After any warning but these, which cameras cause, libjpeg would make up pixels.
  static void warn(j_common_ptr common, int level) {
    const int code = common->err->msg_code;
    if (level < 0 && code != JWRN_EXTRANEOUS_DATA && code != JWRN_JFIF_MAJOR &&
        code != JWRN_NOT_SEQUENTIAL && code != JWRN_ADOBE_XFORM) {
      fail(common);
    }
  }

  jpeg_error_mgr errors_{};
  std::jmp_buf exit_{};
  std::array<char, JMSG_LENGTH_MAX> message_{};
};

}  // namespace

ImageHeader jpeg_header(std::string_view bytes) {
  constexpr std::string_view kExif("Exif\0\0", 6);
  JpegReader reader;
  reader.open(bytes);
  const jpeg_decompress_struct& info = reader.info;
  ImageHeader header{info.num_components == 1 ? 1 : 3, info.image_height, info.image_width};
  for (jpeg_saved_marker_ptr marker = info.marker_list; marker != nullptr; marker = marker->next) {
    const std::string_view content(reinterpret_cast<char*>(marker->data), marker->data_length);
    if (content.starts_with(kExif) && header.exif.empty()) {
      header.exif = content.substr(kExif.size());
    }
  }
  return header;
}

at::Tensor jpeg_pixels(std::string_view bytes, int divisor) {
  JpegReader reader;
  reader.open(bytes);
  jpeg_decompress_struct& info = reader.info;
  TORCH_CHECK(info.num_components != 2 && info.num_components <= 4, "a JPEG of ",
              info.num_components, " channels is neither grey nor colour");
  info.scale_denom = divisor;
  reader.run([&] { jpeg_start_decompress(&info); });
  at::Tensor pixels =
      at::empty({info.output_height, info.output_width, info.output_components}, at::kByte);
  auto* start = pixels.data_ptr<uint8_t>();
  const int64_t stride = pixels.stride(0);
  reader.run([&] {
    while (info.output_scanline < info.output_height) {
      JSAMPROW row = start + info.output_scanline * stride;
      jpeg_read_scanlines(&info, &row, 1);
    }
  });
  if (info.out_color_space != JCS_CMYK) {
    return pixels;
  }
  // Adobe's files hold the light that each ink leaves, and others hold the ink.
  const at::Tensor light = (info.saw_Adobe_marker != 0 ? pixels : 255 - pixels).to(at::kInt);
  return (light.slice(2, 0, 3) * light.slice(2, 3) + 127).floor_divide_(255).to(at::kByte);
}

}  // namespace bndbm
