#include "src/io/typed/types.h"

#include <fmt/format.h>

#include "src/io/typed/profile.h"
#include "src/nn/schema.h"

namespace bndbm {
namespace {

// Bins would make a poor model of a picture, and a slow one.
void check_not_pixels(const std::map<size_t, Profile>& profiles) {
  constexpr int64_t kFewestPixels = 100;
  int64_t bytes = 0;
  double brightest = 0;
  for (const auto& [place, profile] : profiles) {
    bytes += profile.largest_byte() ? 1 : 0;
    brightest = std::max(brightest, profile.largest_byte().value_or(0));
  }
  TORCH_CHECK(bytes < kFewestPixels || bytes + 1 < std::ssize(profiles) || brightest < 128, "its ",
              bytes, " columns of whole numbers up to ", brightest,
              " look like pixels; pass --scale 255, or --types for any one column if they are not");
}

}  // namespace

Schema typed_schema(const Sheet& sheet, const Roles& named, const ReadOptions& options,
                    ReadReport& report) {
  std::vector<std::optional<ColumnKind>> kinds(sheet.names.size());
  for (const auto& [name, kind] : options.types()) {
    kinds[named_column(sheet.names, name)] = kind;
  }
  Schema schema{.columns = sheet.header};
  std::map<size_t, Profile> profiles;
  for (size_t place = 0; place < sheet.names.size(); ++place) {
    const bool is_left_out =
        kinds[place] == ColumnKind::Ignored || std::ranges::count(named.ignored, place) > 0;
    schema.types.push_back({.reason = place == named.ids       ? "ids"
                                      : place == named.labels  ? "labels"
                                      : place == named.weights ? "weights"
                                      : is_left_out            ? "as asked"
                                                               : ""});
    if (schema.types.back().reason.empty()) {
      profiles.try_emplace(place, sheet.names[place], place, kinds[place]);
    } else if (is_left_out) {
      report.ignored_columns.push_back(sheet.names[place]);
    }
  }
  sheet.for_each_row([&](const Cells& cells, int64_t line) {
    for (auto& [place, profile] : profiles) {
      if (!sheet.is_gap(cells[place])) {
        profile.see(cells[place], line);
      }
    }
  });
  if (options.types().empty()) {
    check_not_pixels(profiles);
  }
  for (const auto& [place, profile] : profiles) {
    const std::string& name = sheet.names[place];
    const ColumnType& type = schema.types[place] = profile.type(report);
    if (type.kind == ColumnKind::Ignored) {
      report.ignored_columns.push_back(name);
      report.warnings.push_back(fmt::format(
          "its column '{}' is left out ({}){}", name, type.reason,
          type.reason == "empty" || name.empty() ? "" : "; --types can give it a kind"));
    } else {
      TORCH_CHECK(std::ranges::count(sheet.header, name) <= 1, "several of its columns are named '",
                  name, "'; rename them");
    }
  }
  TORCH_CHECK(!groups_of(schema).empty(),
              "it has no column to learn from, since each is constant, empty, ids or free text; "
              "expected CSV whose cells are separated by commas, semicolons, tabs or bars");
  return schema;
}

}  // namespace bndbm
