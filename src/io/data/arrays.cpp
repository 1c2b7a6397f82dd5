#include "src/io/data/arrays.h"

#include <ATen/ATen.h>
#include <fmt/format.h>

#include <bit>
#include <charconv>
#include <map>

namespace bndbm {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kNpyMagic = "\x93NUMPY";
constexpr size_t kMostArrayDimensions = 32;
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

bool is_idx(std::string_view bytes) {
  return bytes.size() >= 3 && bytes[0] == 0 && bytes[1] == 0 && kIdxTypes.contains(bytes[2]);
}

ArrayHeader parse_idx_header(std::string_view bytes) {
  const size_t start = bytes.size() < 4 ? 4 : 4 + 4 * static_cast<uint8_t>(bytes[3]);
  TORCH_CHECK(bytes.size() >= start, kCutOffHeader);
  std::vector<int64_t> shape((start - 4) / 4);
  for (size_t at = 4; at < start; ++at) {
    shape[at / 4 - 1] = shape[at / 4 - 1] << 8 | static_cast<uint8_t>(bytes[at]);
  }
  return {start, shape, kIdxTypes.at(bytes[2]), /*big_endian=*/true};
}

ArrayHeader parse_npy_header(std::string_view bytes) {
  TORCH_CHECK(bytes.size() >= 12, kCutOffHeader);
  const size_t length_bytes = bytes[6] == 1 ? 2 : 4;
  uint32_t length = 0;
  std::memcpy(&length, &bytes[8], length_bytes);
  const size_t start = 8 + length_bytes + length;
  TORCH_CHECK(bytes.size() >= start, kCutOffHeader);
  const std::string_view header = bytes.substr(8 + length_bytes, length);

  std::string_view type = npy_field(header, "descr").substr(1);
  type = type.substr(0, type.find_first_of("'\""));
  TORCH_CHECK(!type.empty() && kNpyTypes.contains(type.substr(1)), "its dtype '",
              type.substr(0, 40),
              "' is not a real number of up to 64 bits; save array.astype('float32')");
  return {start, npy_shape(npy_field(header, "shape")), kNpyTypes.at(type.substr(1)),
          type[0] == '>', npy_field(header, "fortran_order").starts_with("True")};
}

// The elements in the order of the file, from its `bytes`, [elements, bytes of one].
at::Tensor elements_of(const at::Tensor& bytes, const ArrayHeader& header) {
  const int64_t width = bytes.size(1);
  if (header.dtype == at::kBool) {
    return bytes.amax().item<int>() <= 1 ? bytes.view(at::kBool) : bytes.ne(0);
  }
  const at::Tensor native = header.big_endian && width > 1 ? bytes.flip(1)
                            : header.start % width == 0    ? bytes
                                                           : bytes.clone();
  // LibTorch can do little with wide unsigned numbers but convert them.
  return c10::isBarebonesUnsignedType(header.dtype)
             ? native.view(header.dtype).to(width == 2 ? at::kFloat : at::kDouble)
             : native.view(header.dtype);
}

}  // namespace

double ArrayHeader::file_size() const {
  auto size = static_cast<double>(c10::elementSize(dtype));
  for (const int64_t extent : shape) {
    size *= static_cast<double>(extent);
  }
  return static_cast<double>(start) + size;
}

void ArrayHeader::require(bool kept, const std::string& found) const {
  TORCH_CHECK(kept, "its header promises shape ", at::IntArrayRef(shape),
              fmt::format(", or {:.15g} bytes, but ", file_size()), found,
              "; if it is cut off or damaged, get it again");
}

std::optional<ArrayHeader> parse_array_header(std::string_view bytes) {
  if (!bytes.starts_with(kNpyMagic) && !is_idx(bytes)) {
    return std::nullopt;
  }
  ArrayHeader header = is_idx(bytes) ? parse_idx_header(bytes) : parse_npy_header(bytes);
  TORCH_CHECK(header.shape.size() <= kMostArrayDimensions, "its header is damaged: it gives ",
              header.shape.size(), " dimensions");
  TORCH_CHECK(std::ranges::all_of(header.shape, [](int64_t size) { return size > 0; }),
              "it holds no values: its shape is ", at::IntArrayRef(header.shape));
  return header;
}

at::Tensor parse_array(const Bytes& file) {
  const std::optional<ArrayHeader> header = parse_array_header(file.view);
  if (!header) {
    return {};
  }
  header->require(header->file_size() == static_cast<double>(file.view.size()),
                  c10::str("the file has ", file.view.size()));
  const std::string_view body = file.view.substr(header->start);
  const auto width = static_cast<int64_t>(c10::elementSize(header->dtype));
  const at::Tensor bytes = at::from_blob(
      const_cast<char*>(body.data()), {std::ssize(body) / width, width},
      [owner = file.owner](void*) {}, at::kByte);
  std::vector<int64_t> shape = header->shape;
  std::vector<int64_t> order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  if (header->fortran_order) {
    std::ranges::reverse(shape);
    std::ranges::reverse(order);
  }
  return elements_of(bytes, *header).view(shape).permute(order);
}

std::string npy_header(int64_t rows, int64_t columns) {
  // It is padded so that the values start at byte 128.
  constexpr char kHeaderLength = 118;
  return fmt::format(
      "{}\x01{}{}{}{:<{}}\n", kNpyMagic, '\0', kHeaderLength, '\0',
      fmt::format("{{'descr': '<f4', 'fortran_order': False, 'shape': ({}, {}), }}", rows, columns),
      kHeaderLength - 1);
}

}  // namespace bndbm
