#include "src/nn/schema.h"

#include <c10/util/ArrayRef.h>

#include <algorithm>
#include <cmath>

namespace bndbm {
namespace {

bool is_rising(const std::vector<double>& values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); }) &&
         std::ranges::is_sorted(values);
}

bool is_whole(const ColumnType& type) {
  const auto is_bin = [](const Bin& bin) {
    return !bin.quantiles.empty() && is_rising(bin.quantiles) && std::isfinite(bin.mean) &&
           is_rising({0, bin.step});
  };
  switch (type.kind) {
    case ColumnKind::Binary:
      return type.states.size() == 2 && type.bins.empty();
    case ColumnKind::Category:
      return !type.states.empty() && type.bins.empty();
    case ColumnKind::Number:
      return type.states.empty() && type.edges.size() + 1 == type.bins.size() &&
             is_rising(type.edges) && std::ranges::all_of(type.bins, is_bin) &&
             type.decimals >= 0 && type.decimals <= kMostDecimals &&
             (type.date_format.empty() || std::ranges::count(kDateFormats, type.date_format) > 0);
    case ColumnKind::Ignored:
      break;
  }
  return type.count_states() == 0;
}

void check_types(const char* model, const Schema& schema, const std::vector<int64_t>& groups) {
  std::vector<std::string> letters;
  for (const char letter : schema.alphabet) {
    letters.emplace_back(1, letter);
  }
  for (size_t column = 0; column < schema.types.size(); ++column) {
    const ColumnType& type = schema.types[column];
    TORCH_CHECK(
        is_whole(type) && type.count_states() <= kMostStates &&
            (letters.empty() || (type.kind == ColumnKind::Category && type.states == letters)),
        model, ": the states or bins of column ", column + 1, " do not fit its kind");
  }
  TORCH_CHECK(letters.empty() || !schema.types.empty(), model, ": an alphabet needs typed places");
  TORCH_CHECK(
      schema.types.empty() || (!groups.empty() && groups_of(schema) == groups), model,
      ": typed columns need a Boltzmann machine with their groups, as dbm_options_for gives");
}

}  // namespace

std::vector<int64_t> groups_of(const Schema& schema) {
  std::vector<int64_t> groups;
  for (const ColumnType& type : schema.types) {
    groups.insert(groups.end(), type.count_units() > 0 ? 1 : 0, type.count_units());
  }
  return groups;
}

std::string column_name(const Schema& schema, size_t column) {
  return schema.columns.empty() ? std::to_string(column + 1) : schema.columns.at(column);
}

void check_schema(const char* model, const Schema& schema, int64_t width,
                  const std::vector<int64_t>& groups) {
  check_types(model, schema, groups);
  const int64_t columns = schema.types.empty() ? width : std::ssize(schema.types);
  TORCH_CHECK(schema.columns.empty() || std::ssize(schema.columns) == columns, model, ": expected ",
              columns, " column names, got ", schema.columns.size());
  const at::IntArrayRef shape = schema.image_shape;
  TORCH_CHECK(shape.empty() || (shape.size() == 2 && shape[0] > 0 && width % shape[0] == 0 &&
                                width / shape[0] == shape[1]),
              model, ": an image of shape ", shape, " does not have ", width, " pixels");
  for (const double scale : {schema.scale.value_or(1), schema.byte_scale.value_or(1)}) {
    TORCH_CHECK(scale >= 1e-30 && scale <= 1e30, model,
                ": expected a scale from 1e-30 to 1e30, got ", scale);
  }
  for (const auto& [column, words] : schema.spellings) {
    TORCH_CHECK(column >= 0 && column < width, model, ": there is no column ", column, " to spell");
  }
}

}  // namespace bndbm
