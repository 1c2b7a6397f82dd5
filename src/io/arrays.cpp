#include "src/io/arrays.h"

#include <ATen/ATen.h>
#include <fmt/format.h>

#include <bit>
#include <charconv>
#include <map>
#include <span>

namespace bndbm {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kNpyMagic = "\x93NUMPY";
constexpr const char* kCutOffHeader = "the file is cut off inside its header; get it again";

const std::map<char, at::ScalarType> kIdxTypes{{0x08, at::kByte},  {0x09, at::kChar},
                                               {0x0B, at::kShort}, {0x0C, at::kInt},
                                               {0x0D, at::kFloat}, {0x0E, at::kDouble}};

const std::map<std::string_view, at::ScalarType> kNpyTypes{
    {"b1", at::kBool},   {"u1", at::kByte}, {"u2", at::kUInt16}, {"u4", at::kUInt32},
    {"u8", at::kUInt64}, {"i1", at::kChar}, {"i2", at::kShort},  {"i4", at::kInt},
    {"i8", at::kLong},   {"f2", at::kHalf}, {"f4", at::kFloat},  {"f8", at::kDouble}};

// What follows `'key':` in an NPY header, which is a Python dictionary.
std::string_view npy_field(std::string_view header, std::string_view key) {
  const size_t start = header.find_first_not_of(": ", header.find(':', header.find(key)));
  TORCH_CHECK(start != std::string_view::npos, "the NPY header has no ", key,
              "; write the file again with numpy.save");
  return header.substr(start);
}

std::vector<int64_t> npy_shape(std::string_view field) {
  std::vector<int64_t> shape;
  field = field.substr(0, field.find(')'));
  for (size_t at = 0; (at = field.find_first_not_of("(, L", at)) != std::string_view::npos;) {
    const auto [end, error] =
        std::from_chars(field.data() + at, field.data() + field.size(), shape.emplace_back());
    TORCH_CHECK(error == std::errc(), "the NPY header's shape is damaged; write the file again");
    at = end - field.data();
  }
  return shape;
}

using File = std::shared_ptr<std::string>;

// The elements from byte `start` on, which must fill `shape` exactly.
at::Tensor parse_elements(const File& file, size_t start, const std::vector<int64_t>& shape,
                          at::ScalarType dtype, bool big_endian) {
  const std::span body = std::span(*file).subspan(start);
  const auto width = static_cast<int64_t>(c10::elementSize(dtype));
  // In floating point, so that no header can make the product overflow.
  auto expected = static_cast<double>(width);
  for (const int64_t size : shape) {
    TORCH_CHECK(size > 0, "it holds no values: its shape is ", at::IntArrayRef(shape));
    expected *= static_cast<double>(size);
  }
  TORCH_CHECK(expected == static_cast<double>(body.size()), "its header promises shape ",
              at::IntArrayRef(shape), fmt::format(", or {:.0f} bytes, but ", expected), body.size(),
              " follow; the file is cut off or damaged, so get it again");
  const at::Tensor bytes =
      at::from_blob(body.data(), {std::ssize(body) / width, width}, [file](void*) {}, at::kByte);
  if (dtype == at::kBool) {
    return bytes.ne(0).view(shape);
  }
  if (big_endian && width > 1) {
    return bytes.flip(1).view(dtype).view(shape);
  }
  const bool aligned = start % width == 0;
  return (aligned ? bytes : bytes.clone()).view(dtype).view(shape);
}

bool is_idx(std::string_view bytes) {
  return bytes.size() >= 3 && bytes[0] == 0 && bytes[1] == 0 && kIdxTypes.contains(bytes[2]);
}

at::Tensor parse_idx(const File& file) {
  const std::string_view bytes = *file;
  const size_t start = bytes.size() < 4 ? 4 : 4 + 4 * static_cast<uint8_t>(bytes[3]);
  TORCH_CHECK(bytes.size() >= start, kCutOffHeader);
  std::vector<int64_t> shape((start - 4) / 4);
  for (size_t at = 4; at < start; ++at) {
    shape[at / 4 - 1] = shape[at / 4 - 1] << 8 | static_cast<uint8_t>(bytes[at]);
  }
  return parse_elements(file, start, shape, kIdxTypes.at(bytes[2]), /*big_endian=*/true);
}

at::Tensor parse_npy(const File& file) {
  const std::string_view bytes = *file;
  TORCH_CHECK(bytes.size() >= 12, kCutOffHeader);
  const size_t length_bytes = bytes[6] == 1 ? 2 : 4;
  uint32_t length = 0;
  std::memcpy(&length, &bytes[8], length_bytes);
  const size_t start = 8 + length_bytes + length;
  TORCH_CHECK(bytes.size() >= start, kCutOffHeader);
  const std::string_view header = bytes.substr(8 + length_bytes, length);

  std::string_view type = npy_field(header, "descr").substr(1);
  type = type.substr(0, type.find_first_of("'\""));
  TORCH_CHECK(!type.empty() && kNpyTypes.contains(type.substr(1)), "its dtype '", type,
              "' is not a real number; save array.astype('float32')");
  std::vector<int64_t> shape = npy_shape(npy_field(header, "shape"));
  const bool fortran = npy_field(header, "fortran_order").starts_with("True");
  std::vector<int64_t> order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  if (fortran) {
    std::ranges::reverse(shape);
    std::ranges::reverse(order);
  }
  return parse_elements(file, start, shape, kNpyTypes.at(type.substr(1)), type[0] == '>')
      .permute(order);
}

}  // namespace

at::Tensor parse_array(const File& bytes) {
  if (bytes->starts_with(kNpyMagic)) {
    return parse_npy(bytes);
  }
  return is_idx(*bytes) ? parse_idx(bytes) : at::Tensor();
}

std::string format_npy(const at::Tensor& rows) {
  const at::Tensor values = rows.to(at::kCPU, at::kFloat).contiguous();
  // The header is padded so that the values start at byte 128.
  constexpr char kHeaderLength = 118;
  std::string bytes =
      fmt::format("{}\x01{}{}{}{:<{}}\n", kNpyMagic, '\0', kHeaderLength, '\0',
                  fmt::format("{{'descr': '<f4', 'fortran_order': False, 'shape': ({}, {}), }}",
                              values.size(0), values.size(1)),
                  kHeaderLength - 1);
  return bytes.append(static_cast<const char*>(values.const_data_ptr()), values.nbytes());
}

}  // namespace bndbm
