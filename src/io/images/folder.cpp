#include "src/io/images/folder.h"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>
#include <fmt/format.h>

#include <set>

#include "src/io/data/weights.h"
#include "src/io/images/decode.h"
#include "src/storage/file.h"

namespace bndbm {
namespace {

namespace fs = std::filesystem;

const std::set<std::string> kImageExtensions{".png", ".jpg", ".jpeg", ".jpe", ".jfif"};
const std::set<std::string> kOtherImageExtensions{
    ".avif", ".bmp", ".gif", ".heic", ".heif", ".jxl", ".pgm", ".ppm", ".tiff", ".tif", ".webp"};

class Listing {
 public:
  explicit Listing(fs::path root) : root_(std::move(root)) {
    add_folder("");
    std::ranges::sort(images);
    std::ranges::sort(others);
  }

  std::vector<std::string> images;
  std::vector<std::string> others;  // Pictures in formats that are not read.
  int64_t strays = 0;

 private:
  // Links are followed, but not back into a folder that they are in.
  void add_folder(const std::string& prefix) {
    std::error_code error;
    const fs::path folder = fs::canonical(root_ / prefix, error);
    if (std::ranges::count(open_, folder) > 0) {
      ++strays;
      return;
    }
    open_.push_back(folder);
    const fs::directory_iterator entries(root_ / prefix, error);
    TORCH_CHECK(!error, (root_ / prefix).string(), ": cannot be listed: ", error.message());
    for (const fs::directory_entry& entry : entries) {
      add(entry, prefix + entry.path().filename().string());
    }
    open_.pop_back();
  }

  void add(const fs::directory_entry& entry, const std::string& name) {
    const std::string own = entry.path().filename();
    const bool is_hidden = own.starts_with('.') || own == "__MACOSX";
    const std::string extension = extension_of(own);
    std::error_code unresolved;
    if (!is_hidden && entry.is_directory(unresolved)) {
      add_folder(name + "/");
    } else if (!is_hidden && !entry.is_other(unresolved) &&
               (kImageExtensions.contains(extension) || is_image_file(entry.path()))) {
      images.push_back(name);
    } else {
      ++strays;
      others.insert(others.end(), !is_hidden && kOtherImageExtensions.contains(extension) ? 1 : 0,
                    name);
    }
  }

  fs::path root_;
  std::vector<fs::path> open_;
};

Images images_at(const fs::path& root, const std::vector<std::string>& names) {
  constexpr int64_t kFilesWorthAThread = 64;
  const at::Tensor shapes = at::empty({std::ssize(names), 3}, at::kLong);
  auto* first = shapes.data_ptr<int64_t>();
  at::parallel_for(0, std::ssize(names), kFilesWorthAThread, [&](int64_t begin, int64_t end) {
    for (int64_t number = begin; number < end; ++number) {
      std::ranges::copy(image_shape(root / names[number]), first + 3 * number);
    }
  });
  return {shapes, [root, kept = std::make_shared<const std::vector<std::string>>(names)](
                      int64_t number, int64_t pixels) {
            return read_image(root / kept->at(number), pixels);
          }};
}

std::vector<std::string> subfolders_of(const std::vector<std::string>& names) {
  const std::vector<std::string> labels = c10::fmap(names, [](const std::string& name) {
    const size_t slash = name.find('/');
    return slash == std::string::npos ? "" : name.substr(0, slash);
  });
  return std::ranges::all_of(labels, &std::string::empty) ? std::vector<std::string>() : labels;
}

}  // namespace

bool holds_image_files(const Source& source) {
  const fs::path* path = source.path();
  std::error_code absent;
  return path != nullptr && (fs::is_directory(*path, absent) || is_image_file(*path));
}

Dataset read_image_files(const fs::path& path, const ReadOptions& options) {
  TORCH_CHECK_VALUE(!options.label_column() && !options.id_column() && options.types().empty() &&
                        options.ignore().empty() && !weight_column(options),
                    "pictures have no named columns; their subfolders are their labels");
  TORCH_CHECK_VALUE(options.scale().value_or(255) == 255,
                    "pictures in files have their own scale; leave out --scale");
  Dataset data;
  data.index_name = "file";
  data.schema = {.scale = 1, .byte_scale = 255};
  data.report.file = path.string();
  const bool is_folder = fs::is_directory(path);
  data.row_names = {path.filename()};
  if (is_folder) {
    Listing listing(path);
    const std::string others =
        listing.others.empty()
            ? ""
            : fmt::format("pictures in other formats are not read: {}, such as '{}'",
                          listing.others.size(), listing.others.front());
    TORCH_CHECK(!listing.images.empty(), path.string(), ": this folder holds no PNG or JPEG file",
                others.empty() ? "; to read a table or an array, name its file" : "; " + others);
    data.report.warnings.insert(data.report.warnings.end(), others.empty() ? 0 : 1, others);
    data.report.stray_files = listing.strays;
    data.row_names = std::move(listing.images);
    data.labels = subfolders_of(data.row_names);
  }
  data.images = images_at(is_folder ? path : path.parent_path(), data.row_names);
  data.rows = at::empty({data.images.size(), 0});
  return data;
}

}  // namespace bndbm
