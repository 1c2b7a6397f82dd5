// Between pictures and rows of pixels.
#pragma once

#include "src/io/data/table.h"

namespace bndbm {

/// The pictures of a folder, which have one size, as rows that list each pixel's channels. They lie
/// in a temporary file.
Dataset as_rows_of_pixels(Dataset files, const ReadOptions& options);

/// The rows of an array or a table as pictures.
Dataset as_pictures(Table table);

}  // namespace bndbm
