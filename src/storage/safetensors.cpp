#include "src/storage/safetensors.h"

#include <ATen/ATen.h>

#include <bit>

namespace bndbm {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr size_t kLengthBytes = 8;
constexpr uint64_t kLongestHeader = 100'000'000;  // As in the format's own reader.
constexpr size_t kMostDimensions = 16;

const std::map<std::string, at::ScalarType> kTensorTypes{
    {"F64", at::kDouble}, {"F32", at::kFloat}, {"F16", at::kHalf}, {"BF16", at::kBFloat16},
    {"I64", at::kLong},   {"I32", at::kInt},   {"U8", at::kByte}};

// Takes the tensor's bytes from `body`. All tensors together may not take more than `room`, so
// overlapping entries cannot multiply a small file into a large allocation.
at::Tensor parse_tensor(const std::string& name, const ParsedJson& entry, std::string_view body,
                        size_t& room) {
  const std::string type = entry.at("dtype");
  const auto shape = entry.at("shape").get<std::vector<int64_t>>();
  const auto [first, end] = entry.at("data_offsets").get<std::pair<size_t, size_t>>();
  TORCH_CHECK(kTensorTypes.contains(type) && shape.size() <= kMostDimensions, kDamaged, name,
              " has an unknown type or shape");
  // In floating point, so that no header can make the product overflow.
  auto expected = static_cast<double>(c10::elementSize(kTensorTypes.at(type)));
  for (const int64_t size : shape) {
    TORCH_CHECK(size >= 0, kDamaged, name, " has a negative size");
    expected *= static_cast<double>(size);
  }
  TORCH_CHECK(first <= end && end <= body.size() && end - first <= room &&
                  expected == static_cast<double>(end - first),
              kDamaged, name, " is cut off or does not have the size that the header gives");
  room -= end - first;
  at::Tensor tensor = at::empty(shape, kTensorTypes.at(type));
  body.copy(static_cast<char*>(tensor.data_ptr()), end - first, first);
  return tensor;
}

uint64_t header_length(std::string_view bytes) {
  uint64_t length = 0;
  std::memcpy(&length, bytes.data(), kLengthBytes);
  TORCH_CHECK(length <= kLongestHeader, kDamaged, "its header is too long");
  return length;
}

// The bytes of a whole file that starts with this whole header.
size_t promised_size(std::string_view start) try {
  size_t end = 0;
  for (const ParsedJson& entry : ParsedJson::parse(start.substr(kLengthBytes))) {
    end = entry.contains("data_offsets") ? std::max(end, entry["data_offsets"].at(1).get<size_t>())
                                         : end;
  }
  return start.size() + end;
} catch (const ParsedJson::exception& error) {
  TORCH_CHECK(false, kDamaged, error.what());
}

class StoredLimits {
 public:
  explicit StoredLimits(std::string complaint) : complaint_(std::move(complaint)) {}

  void operator()(std::string_view piece) {
    if (size_ == 0) {
      TORCH_CHECK(is_safetensors(piece) || piece.starts_with("PK"), complaint_);
      header_size_ = is_safetensors(piece) ? kLengthBytes + header_length(piece) : 0;
    }
    if (header_.size() < header_size_) {
      header_ += piece.substr(0, header_size_ - header_.size());
      promised_ = header_.size() == header_size_ ? promised_size(header_) : promised_;
    }
    size_ += piece.size();
    TORCH_CHECK(size_ <= promised_, kDamaged, "it is longer than its header says");
    limit_(piece);
  }

 private:
  std::string complaint_;
  Inspector limit_ = size_limit(16);
  std::string header_;
  size_t header_size_ = 0;
  size_t promised_ = SIZE_MAX;
  size_t size_ = 0;
};

}  // namespace

Inspector stored_limits(std::string complaint) { return StoredLimits(std::move(complaint)); }

bool is_safetensors(std::string_view bytes) {
  return bytes.size() > kLengthBytes && bytes[kLengthBytes - 1] == 0 && bytes[kLengthBytes] == '{';
}

std::string format_safetensors(const Stored& stored) {
  ParsedJson header{{"__metadata__",
                     {{"format", "pt"},
                      {kDescriptionKey, stored.description},
                      {kChecksumKey, stored.checksum()}}}};
  std::string body;
  for (const auto& [name, tensor] : stored.tensors) {
    const auto type = std::ranges::find(kTensorTypes, tensor.scalar_type(),
                                        [](const auto& pair) { return pair.second; });
    TORCH_CHECK(type != kTensorTypes.end(), "cannot store ", name, " as ", tensor.dtype());
    header[name] = {{"dtype", type->first},
                    {"shape", tensor.sizes().vec()},
                    {"data_offsets", {body.size(), body.size() + tensor.nbytes()}}};
    body += bytes_of(tensor.cpu().contiguous());
  }
  std::string text = header.dump();
  text.append((kLengthBytes - text.size() % kLengthBytes) % kLengthBytes, ' ');
  const auto length = std::bit_cast<std::array<char, kLengthBytes>>(uint64_t{text.size()});
  return std::string(length.begin(), length.end()) + text + body;
}

Stored parse_safetensors(std::string_view bytes) try {
  TORCH_CHECK(is_safetensors(bytes), "this is not a safetensors file");
  const uint64_t length = header_length(bytes);
  TORCH_CHECK(length <= bytes.size() - kLengthBytes, kDamaged, "its header is cut off");
  const ParsedJson header = ParsedJson::parse(bytes.substr(kLengthBytes, length));
  TORCH_CHECK(header.contains("__metadata__") && header["__metadata__"].contains(kDescriptionKey),
              "this is not a bndbm model: its metadata lacks ", kDescriptionKey);
  Stored stored{header["__metadata__"][kDescriptionKey].get<std::string>(), {}};
  if (header["__metadata__"].contains(kChecksumKey)) {
    stored.recorded_checksum = header["__metadata__"][kChecksumKey].get<std::string>();
  }
  const std::string_view body = bytes.substr(kLengthBytes + length);
  size_t room = body.size();
  for (const auto& [name, entry] : header.items()) {
    if (name != "__metadata__") {
      stored.tensors[name] = parse_tensor(name, entry, body, room);
    }
  }
  return stored;
} catch (const ParsedJson::exception& error) {
  TORCH_CHECK(false, kDamaged, error.what());
}

}  // namespace bndbm
