#include <c10/util/overloaded.h>

#include "src/nn/input.h"
#include "src/nn/layout.h"
#include "src/storage/file.h"
#include "src/workflow/sides.h"

namespace bndbm {
namespace {

// Where a name occurs once exactly, its letter case counts.
std::vector<int64_t> places_of(const std::vector<std::string>& names,
                               const std::vector<std::string>& wanted) {
  std::multimap<std::string, int64_t> exact;
  std::multimap<std::string, int64_t> loose;
  for (int64_t place = 0; place < std::ssize(names); ++place) {
    exact.emplace(names[place], place);
    loose.emplace(lower_case(names[place]), place);
  }
  return c10::fmap(wanted, [&](const std::string& name) {
    const size_t count = loose.count(lower_case(name));
    TORCH_CHECK(count == 1 || exact.count(name) == 1, "expected a column '", name,
                "', and the data has ", count,
                " of that name; use the header that the model is trained with");
    return count == 1 ? loose.find(lower_case(name))->second : exact.find(name)->second;
  });
}

// Binary labels would pass for one more value.
void check_no_labels(const Dataset& data, const std::string& path, const ReadOptions& options) {
  for (const std::string& name : data.columns) {
    const std::string lower = lower_case(name);
    TORCH_CHECK(options.label_column() || (lower != "label" && lower != "labels"), path,
                ": its column '", name, "' looks like labels; pass --label-column ", name,
                ", or rename it");
  }
}

Dataset conformed(Dataset data, const std::string& path, const Side& side) {
  about_file(path, [&] {
    const std::vector<int64_t> order = column_order(data.columns, side.schema.columns);
    check_width(data.rows.width(), side.width.value_or(data.rows.width()));
    data.rows = data.rows.checked(side.range);
    data.rows = order.empty() ? data.rows : data.rows.with_columns(order);
  });
  return data;
}

Dataset conformed_inputs(const Dataset& data, const std::string& path, const ReadOptions& options,
                         const Side& side) {
  check_no_labels(data, path, options);
  return conformed(data, path, side);
}

Dataset only_columns(Dataset data, const std::vector<int64_t>& places) {
  data.rows = data.rows.with_columns(places);
  data.columns = c10::fmap(places, [&](int64_t place) { return data.columns[place]; });
  return data;
}

Examples split_columns(const Dataset& data, const std::vector<std::string>& targets) {
  const std::vector<int64_t> outputs = places_of(data.columns, targets);
  std::vector<int64_t> inputs(data.columns.size());
  std::iota(inputs.begin(), inputs.end(), 0);
  std::erase_if(inputs, [&](int64_t place) { return std::ranges::count(outputs, place) > 0; });
  TORCH_CHECK(!inputs.empty(), "every column is a target, which leaves no inputs");
  return {only_columns(data, inputs), only_columns(data, outputs)};
}

Examples read_sides(const std::filesystem::path& path, const Targets& targets,
                    const ReadOptions& options, const std::pair<Side, Side>& sides) {
  if (sides.first.width == 0) {
    Examples examples{{}, read_side(path, options, sides.second)};
    examples.inputs.rows = at::empty({examples.outputs.rows.size(), 0});
    return examples;
  }
  const Dataset data = read_data(path, options);
  Examples examples{data, {}};
  if (targets.file) {
    examples.outputs = read_data(*targets.file, ReadOptions().scale(options.scale()));
    check_pairs(data.rows.size(), examples.outputs.rows.size());
  } else {
    TORCH_CHECK(targets.empty() || !data.columns.empty(), "--targets: there is no file ",
                targets.columns[0], ", and ", path.string(), " has no header of column names");
    const auto& names = targets.empty() ? sides.second.schema.columns : targets.columns;
    TORCH_CHECK_VALUE(!names.empty() && !data.columns.empty(),
                      "a conditional model needs --targets");
    examples = about_file(path, [&] { return split_columns(data, names); });
  }
  return {conformed_inputs(examples.inputs, path, options, sides.first),
          conformed(examples.outputs, targets.file.value_or(path.string() + " (targets)"),
                    sides.second)};
}

}  // namespace

std::pair<Side, Side> sides_of(const AnyModel& model) {
  const auto undirected = [](const DBMOptions& options) {
    return std::pair<Side, Side>{
        {{}, 0}, {visible_units(options).range(), options.sizes().front(), options.schema()}};
  };
  const auto directed = [](const auto& options, ValueRange range) {
    return std::pair<Side, Side>{{range, options.inputs(), options.input_schema()},
                                 {range, options.sizes().back(), options.output_schema()}};
  };
  return std::visit(
      c10::overloaded([&](const DBM& one) { return undirected(one->options); },
                      [&](const Classifier& one) { return undirected(one->options.body()); },
                      [&](const SBN& one) { return directed(one->options, {}); },
                      [&](const GaussianNetwork& one) {
                        TORCH_CHECK(one->options, "a network of your own modules has no schema");
                        return directed(*one->options, ValueRange::finite());
                      }),
      model);
}

bool is_conditional(const AnyModel& model) { return sides_of(model).first.width != 0; }

std::vector<int64_t> column_order(const std::vector<std::string>& names,
                                  const std::vector<std::string>& wanted) {
  return wanted.empty() || names.empty() || names == wanted ? std::vector<int64_t>()
                                                            : places_of(names, wanted);
}

Dataset read_side(const std::filesystem::path& path, const ReadOptions& options, const Side& side) {
  return conformed_inputs(read_data(path, ReadOptions(options).width(side.width)), path, options,
                          side);
}

Dataset read_inputs(const AnyModel& model, const std::filesystem::path& path,
                    const ReadOptions& options) {
  const auto [inputs, outputs] = sides_of(model);
  if (inputs.width == 0) {
    return read_side(path, options, outputs);
  }
  Dataset data = read_data(path, options);
  const std::vector<std::string>& targets = outputs.schema.columns;
  if (!targets.empty() && std::ssize(data.columns) == *inputs.width + *outputs.width) {
    data = about_file(path, [&] { return split_columns(data, targets).inputs; });
  }
  return conformed_inputs(data, path, options, inputs);
}

Examples read_examples(const std::filesystem::path& path, const Targets& targets,
                       const ReadOptions& options, ValueRange range) {
  const Side inputs{range, targets.empty() ? std::optional<int64_t>(0) : std::nullopt};
  return read_sides(path, targets, options, {inputs, {range}});
}

Examples read_examples_for(const AnyModel& model, const std::filesystem::path& path,
                           const Targets& targets, const ReadOptions& options) {
  TORCH_CHECK_VALUE(is_conditional(model) || targets.empty(),
                    "a model that takes no inputs has no --targets");
  return read_sides(path, targets, options, sides_of(model));
}

}  // namespace bndbm
