#include "src/io/data/limits.h"

#include <algorithm>

#include "src/io/data/arrays.h"

namespace bndbm {
namespace {

constexpr size_t kLargestUnpackedArray = size_t{16} << 30;
constexpr int kGibibytesOfText = 4;
constexpr size_t kLongestLine = size_t{64} << 20;

void check_not_archive(std::string_view start) {
  if (start.starts_with("PK\x03\x04")) {
    TORCH_CHECK(start.substr(0, 300).find(".npy") == std::string_view::npos,
                "this is an NPZ archive, which can hold several arrays; save one as NPY, with "
                "numpy.save('rows.npy', numpy.load(FILE)['NAME'])");
    TORCH_CHECK(
        false,
        "this is a zip archive, such as a spreadsheet or a file of torch.save; save a table "
        "as \"CSV UTF-8\", or an array with numpy.save");
  }
}

class DataLimits {
 public:
  void operator()(std::string_view piece) {
    if (size_ == 0) {
      array_ = parse_array_header(piece);
      check_not_archive(piece);
    }
    size_ += piece.size();
    array_ ? check_array(*array_, piece.empty()) : check_text(piece);
  }

 private:
  void check_array(const ArrayHeader& header, bool at_end) const {
    const double promised = header.file_size();
    const auto seen = static_cast<double>(size_);
    // A huge mapped file comes as one piece, and may have any size.
    header.require(promised <= std::max<double>(seen, kLargestUnpackedArray),
                   "no more than 16 GiB is read from a compressed or shorter file");
    header.require(seen <= promised, "the file is longer");
    header.require(!at_end || seen == promised, c10::str("the file has ", size_));
  }

  void check_text(std::string_view piece) {
    text_limit_(piece);
    TORCH_CHECK(piece.find('\0') == std::string_view::npos,
                "this is not IDX, NPY or UTF-8 text; if it is a spreadsheet or UTF-16, save it as "
                "\"CSV UTF-8\"");
    // A block is far shorter than the limit, so only its last line end matters.
    for (size_t first = 0; first < piece.size(); first += kBlock) {
      const std::string_view block = piece.substr(first, kBlock);
      const size_t end =
          block.find('\n') != std::string_view::npos ? block.rfind('\n') : block.rfind('\r');
      line_ = end == std::string_view::npos ? line_ + block.size() : block.size() - end - 1;
      TORCH_CHECK(line_ <= kLongestLine, "a line passes the limit of 64 MiB; is this a table?");
    }
  }

  static constexpr size_t kBlock = 1 << 16;
  std::optional<ArrayHeader> array_;
  Inspector text_limit_ = size_limit(kGibibytesOfText);
  size_t size_ = 0;
  size_t line_ = 0;
};

}  // namespace

Inspector data_limits() { return DataLimits(); }

}  // namespace bndbm
