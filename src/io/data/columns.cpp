#include "src/io/data/columns.h"

#include <set>

#include "src/io/data/weights.h"
#include "src/storage/text.h"

namespace bndbm {

size_t named_column(const Cells& header, const std::string& name) {
  TORCH_CHECK(!header.empty(), "it has no header in which to find the column '", name, "'");
  const std::optional<int64_t> place = NameIndex(header).find(name);
  TORCH_CHECK(place, "it has no column '", name, "', or several; its header starts with ",
              c10::ArrayRef(header).slice(0, std::min<size_t>(header.size(), 8)));
  return *place;
}

Roles named_roles(const Cells& header, const ReadOptions& options) {
  const auto place = [&](const std::optional<std::string>& name) {
    return name ? std::optional(named_column(header, *name)) : std::nullopt;
  };
  return {{},
          place(options.id_column()),
          place(options.label_column()),
          place(weight_column(options)),
          c10::fmap(options.ignore(),
                    [&](const std::string& name) { return named_column(header, name); })};
}

size_t columns_in_use(const Cells& header, const Outline& outline, const ReadOptions& options) {
  size_t count = outline.width;
  const auto expected = static_cast<size_t>(options.width().value_or(0));
  while (count > outline.used && (header.empty() ? count != expected : header[count - 1].empty())) {
    --count;
  }
  return count;
}

bool is_id_name(const std::string& name) {
  const std::string lower = lower_case(name);
  return lower.empty() || lower == "unnamed: 0" || lower == "index" || lower == "id" ||
         lower == "#";
}

bool is_label_name(const std::string& name) {
  const std::string lower = lower_case(name);
  return lower == "label" || lower == "labels";
}

std::vector<size_t> places_of(const Cells& header, const Cells& wanted) {
  const NameIndex index(header);
  std::vector<bool> taken(header.size());
  return c10::fmap(wanted, [&](const std::string& name) -> size_t {
    const std::optional<int64_t> place = index.find(name);
    TORCH_CHECK(place && !taken[*place], "expected a column '", name, "', and the data has ",
                std::ranges::count(header, name),
                " of that name; use the header that the model is trained with");
    taken[*place] = true;
    return *place;
  });
}

std::optional<std::vector<int64_t>> order_by_ids(const Cells& ids, const Cells& wanted,
                                                 ReadReport& report) {
  if (ids.size() != wanted.size() || ids == wanted) {
    return std::nullopt;
  }
  const NameIndex index(ids);
  std::vector<int64_t> order;
  for (const std::string& id : wanted) {
    if (const std::optional<int64_t> place = index.find(id)) {
      order.push_back(*place);
    }
  }
  if (std::set(order.begin(), order.end()).size() == ids.size()) {
    report.warnings.emplace_back("its rows are joined to the data's by their ids");
    return order;
  }
  if (!order.empty()) {
    report.warnings.emplace_back(
        "only some of its ids are the data's, so its rows are taken in their order");
  }
  return std::nullopt;
}

Roles roles_of(const Cells& header, const Outline& outline, const ReadOptions& options) {
  Roles roles = named_roles(header, options);
  if (!roles.ids && !header.empty() && is_id_name(header[0]) && roles.labels != 0U) {
    roles.ids = 0;
  }
  const size_t count = columns_in_use(header, outline, options);
  for (size_t column = 0; column < count; ++column) {
    if (column != roles.labels && column != roles.ids && column != roles.weights &&
        std::ranges::count(roles.ignored, column) == 0) {
      roles.values.push_back(column);
    }
  }
  if (header.empty()) {
    return roles;
  }
  const Cells names = c10::fmap(roles.values, [&](size_t column) { return header[column]; });
  const Cells wanted = options.schema() ? options.schema()->columns : Cells();
  if (wanted.empty() || names == wanted) {
    TORCH_CHECK(!names.empty(), "it has no columns of values");
    return roles;
  }
  roles.values = places_of(header, wanted);
  roles.ignored.clear();
  std::vector<bool> is_value(header.size());
  for (const size_t column : roles.values) {
    is_value[column] = true;
  }
  roles.ids = roles.ids && is_value[*roles.ids] ? std::nullopt : roles.ids;
  for (size_t column = 0; column < count; ++column) {
    if (is_value[column] || column == roles.labels || column == roles.ids) {
      continue;
    }
    if (!roles.ids && !header[column].empty() && is_id_name(header[column])) {
      roles.ids = column;
    } else {
      roles.ignored.push_back(column);
    }
  }
  return roles;
}

void check_no_labels(const Dataset& data, const ReadOptions& options) {
  const auto found = std::ranges::find_if(data.columns, is_label_name);
  const bool is_known =
      !data.schema.types.empty() || (options.schema() && !options.schema()->columns.empty());
  TORCH_CHECK(found == data.columns.end() || options.label_column() || is_known, data.report.file,
              ": its column '", *found, "' looks like labels; pass --label-column ", *found,
              ", or rename it");
}

}  // namespace bndbm
