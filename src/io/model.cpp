#include <bndbm/io/model.h>

#include "src/io/file.h"
#include "src/io/script_source.h"
#include "src/io/torchscript.h"

namespace bndbm {

void save(const DBM& model, const std::filesystem::path& path) {
  write_file(path, format_torchscript(store(*model), script_source(*model)));
}

DBM load(const std::filesystem::path& path) {
  return about_file(path, [&] { return restore_dbm(parse_torchscript(read_file(path))); });
}

}  // namespace bndbm
