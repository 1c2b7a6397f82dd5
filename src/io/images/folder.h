// Folders of pictures.
#pragma once

#include <bndbm/io/data.h>

namespace bndbm {

/// Whether it is a folder, or one picture.
bool holds_image_files(const Source& source);

/// The `images` in the order of their paths, which are their `row_names`. A picture's label is the
/// subfolder that it is in, however deep. Only the files' headers are read.
Dataset read_image_files(const std::filesystem::path& path, const ReadOptions& options);

}  // namespace bndbm
