#include "src/storage/zip.h"

#include <zlib.h>

#include "src/storage/file.h"
#include "src/storage/stored.h"

namespace bndbm {
namespace {

constexpr uint32_t kInZip64Field = 0xffffffff;

template <typename Number>
size_t zip_field(std::string_view archive, size_t at) {
  TORCH_CHECK(at + sizeof(Number) <= archive.size(), kDamaged,
              "its zip directory points outside it");
  Number number = 0;
  std::memcpy(&number, archive.data() + at, sizeof(number));
  return number;
}

uint32_t inflated_checksum(std::string_view packed) {
  z_stream stream{};
  TORCH_CHECK(inflateInit2(&stream, -MAX_WBITS) == Z_OK, "out of memory");
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(packed.data()));
  stream.avail_in = packed.size();
  std::string piece(1 << 16, '\0');
  uint32_t sum = 0;
  for (int status = Z_OK; status == Z_OK;) {
    stream.next_out = reinterpret_cast<Bytef*>(piece.data());
    stream.avail_out = piece.size();
    status = inflate(&stream, Z_NO_FLUSH);
    sum = checksum({piece.data(), piece.size() - stream.avail_out}, sum);
  }
  inflateEnd(&stream);
  return sum;
}

}  // namespace

// The numbers are the places of fields in the records of PKWARE's APPNOTE, section 4.3.
void check_zip(std::string_view archive) {
  const size_t end_record = archive.rfind("PK\x05\x06");
  if (end_record == std::string_view::npos) {
    return;
  }
  const auto u16 = [&](size_t at) { return zip_field<uint16_t>(archive, at); };
  const auto u32 = [&](size_t at) { return zip_field<uint32_t>(archive, at); };
  for (size_t entry = u32(end_record + 16);
       entry < archive.size() && archive.substr(entry).starts_with("PK\x01\x02");
       entry += 46 + u16(entry + 28) + u16(entry + 30) + u16(entry + 32)) {
    const size_t recorded = u32(entry + 16);
    const size_t size = u32(entry + 20);
    const size_t local = u32(entry + 42);
    // PyTorch can be told to record 0. Entries beyond 4 GiB have only our own checksum.
    if (recorded == 0 || size == kInZip64Field || local == kInZip64Field) {
      continue;
    }
    const size_t start = std::min(local + 30 + u16(local + 26) + u16(local + 28), archive.size());
    const std::string_view bytes = archive.substr(start, size);
    const bool is_packed = u16(entry + 10) != 0;
    TORCH_CHECK(recorded == (is_packed ? inflated_checksum(bytes) : checksum(bytes)), kDamaged,
                "its checksum is wrong");
  }
}

}  // namespace bndbm
