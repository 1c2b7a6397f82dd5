#include "src/cli/inputs.h"

#include <fmt/format.h>

#include "src/storage/file.h"

namespace bndbm::cli {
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

Dataset conformed(Dataset data, const std::string& path, const Schema& schema) {
  about_file(path, [&] {
    const std::vector<int64_t> order = column_order(data.columns, schema.columns);
    check_rows(data.rows, schema.width.value_or(data.rows.width()), schema.range);
    data.rows = order.empty() ? data.rows : data.rows.with_columns(order);
  });
  return data;
}

Dataset conformed_inputs(const Dataset& data, const std::string& path, const ReadOptions& options,
                         const Schema& schema) {
  check_no_labels(data, path, options);
  return conformed(data, path, schema);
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

template <typename Options>
std::pair<Schema, Schema> directed_schemas(const Options& options, ValueRange range) {
  return {{range, options.inputs(), options.input_columns()},
          {range, options.sizes().back(), options.output_columns()}};
}

}  // namespace

AnyModel load_model(const std::string& path, at::Device device, std::optional<Binarize> binarize) {
  AnyModel model = load_any(path);
  const auto set = [&](Binarize& own) { own = binarize.value_or(own); };
  std::visit(c10::overloaded([&](DBM& one) { set(one->options.binarize()); },
                             [&](Classifier& one) { set(one->options.body().binarize()); },
                             [&](SBN& one) { set(one->options.binarize()); },
                             [&](GaussianNetwork&) {
                               require_usage(!binarize,
                                             "--binarize does not apply to a Gaussian network");
                             }),
             model);
  std::visit([&](auto& one) { one->to(device); }, model);
  return model;
}

DBM load_dbm(const std::string& path, at::Device device, std::optional<Binarize> binarize) {
  return model_as<DBM>(load_model(path, device, binarize), path);
}

Schema schema_of(const DBMOptions& model, ValueRange range) {
  return {range, model.sizes().front(), model.columns()};
}

std::pair<Schema, Schema> schemas_of(const SBNImpl& model) {
  return directed_schemas(model.options, ValueRange());
}

std::pair<Schema, Schema> schemas_of(const GaussianNetworkImpl& model) {
  return directed_schemas(model.options.value(), ValueRange::finite());
}

std::vector<int64_t> column_order(const std::vector<std::string>& names,
                                  const std::vector<std::string>& wanted) {
  return wanted.empty() || names.empty() || names == wanted ? std::vector<int64_t>()
                                                            : places_of(names, wanted);
}

Dataset read_rows(const std::string& path, const ReadOptions& options, const Schema& schema) {
  return conformed_inputs(read_data(path, ReadOptions(options).width(schema.width)), path, options,
                          schema);
}

Examples read_examples(const std::string& path, const std::optional<std::string>& targets,
                       const ReadOptions& options, const std::pair<Schema, Schema>& schemas) {
  const Dataset data = read_data(path, options);
  const bool is_file = targets && std::filesystem::exists(*targets);
  Examples examples{data, {}};
  if (is_file) {
    examples.outputs = read_data(*targets, ReadOptions().scale(options.scale()));
    check_pairs(data.rows.size(), examples.outputs.rows.size());
  } else {
    std::vector<std::string> names = schemas.second.columns;
    if (targets) {
      TORCH_CHECK(!data.columns.empty(), "--targets: there is no file ", *targets, ", and ", path,
                  " has no header of column names");
      names = split_at_commas({*targets});
    }
    require_usage(!names.empty() && !data.columns.empty(), "a conditional model needs --targets");
    examples = about_file(path, [&] { return split_columns(data, names); });
  }
  return {conformed_inputs(examples.inputs, path, options, schemas.first),
          conformed(examples.outputs, is_file ? *targets : path + " (targets)", schemas.second)};
}

Dataset read_inputs(const AnyModel& model, const std::string& path, const ReadOptions& options) {
  const auto directed = [&](const std::pair<Schema, Schema>& schemas) {
    const auto& [inputs, outputs] = schemas;
    if (inputs.width == 0) {
      return read_rows(path, options, outputs);
    }
    const Dataset data = read_data(path, options);
    const bool has_targets =
        !outputs.columns.empty() && std::ssize(data.columns) == *inputs.width + *outputs.width;
    return conformed_inputs(
        has_targets
            ? about_file(path, [&] { return split_columns(data, schemas.second.columns).inputs; })
            : data,
        path, options, inputs);
  };
  return std::visit(
      c10::overloaded(
          [&](const DBM& one) { return read_rows(path, options, schema_of(one->options)); },
          [&](const Classifier& one) {
            return read_rows(path, options, schema_of(one->options.body()));
          },
          [&](const auto& one) { return directed(schemas_of(*one)); }),
      model);
}

void check_output(const std::string& path, const std::vector<std::string>& inputs) {
  const auto whole = [](const std::string& name) {
    return std::filesystem::weakly_canonical(std::filesystem::absolute(name));
  };
  for (const std::string& input : inputs) {
    require_usage(
        whole(path) != whole(input),
        fmt::format("writing {} would replace another file of this command; choose a new name",
                    path));
  }
  check_writable(path);
}

}  // namespace bndbm::cli
