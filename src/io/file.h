// Whole files in and out.
#pragma once

#include <c10/util/Exception.h>

#include <filesystem>
#include <string>
#include <string_view>

namespace bndbm {

/// The file's bytes, decompressed if it is gzipped.
std::string read_file(const std::filesystem::path& path);

/// Replaces the file at once: a reader, or a crash, sees the old content or the new.
void write_file(const std::filesystem::path& path, std::string_view bytes);

/// Throws now if `write_file` could not create the file.
void check_writable(const std::filesystem::path& path);

std::string lower_case(std::string_view text);

/// The extension with its dot, in lower case.
std::string extension_of(const std::filesystem::path& path);

/// Runs `work`, and puts the file's name before the message of any error.
template <typename Work>
auto about_file(const std::filesystem::path& path, const Work& work) {
  try {
    return work();
  } catch (const c10::Error& error) {
    TORCH_CHECK(false, path.string(), ": ", error.what_without_backtrace());
  }
}

}  // namespace bndbm
