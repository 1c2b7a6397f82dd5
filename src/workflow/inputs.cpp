#include <bndbm/nn/classes.h>
#include <c10/util/overloaded.h>

#include "src/io/data.h"
#include "src/io/data/columns.h"
#include "src/io/data/table.h"
#include "src/io/data/weights.h"
#include "src/io/images/folder.h"
#include "src/nn/input.h"
#include "src/nn/layout.h"
#include "src/storage/file.h"
#include "src/workflow/images.h"
#include "src/workflow/sides.h"

namespace bndbm {
namespace {

Dataset only_columns(const Dataset& data, const std::vector<size_t>& places, const Side& side) {
  Dataset some = data;
  some.rows = data.rows.with_columns({places.begin(), places.end()});
  check_width(some.rows.width(), side.width.value_or(some.rows.width()));
  some.schema.columns = some.columns =
      c10::fmap(places, [&](size_t place) { return data.columns[place]; });
  some.schema.spellings.clear();
  for (int64_t index = 0; index < std::ssize(places); ++index) {
    const auto words = data.schema.spellings.find(static_cast<int64_t>(places[index]));
    if (words != data.schema.spellings.end()) {
      some.schema.spellings[index] = words->second;
    }
  }
  return some;
}

// Inputs and outputs as columns of one table.
Examples read_one_table(const Source& source, const Cells& named, const ReadOptions& options,
                        const std::pair<Side, Side>& sides) {
  const Cells targets = named.empty() && sides.second.schema ? sides.second.schema->columns : named;
  TORCH_CHECK_VALUE(!targets.empty(), "a conditional model needs --targets");
  Side both{sides.first.range, {}, sides.first.schema};
  if (both.schema && !both.schema->columns.empty()) {
    std::ranges::copy(targets, std::back_inserter(both.schema->columns));
  }
  const Dataset data = read_source(source, both.reading(options));
  TORCH_CHECK_VALUE(!data.columns.empty() || !named.empty(), "a conditional model needs --targets");
  TORCH_CHECK(!data.columns.empty(), "--targets: there is no file ", named[0], ", and ",
              source.name(), " has no header of column names");
  return about_file(source.name(), [&] {
    std::vector<size_t> outputs = places_of(data.columns, targets);
    std::vector<size_t> inputs(data.columns.size());
    std::iota(inputs.begin(), inputs.end(), 0);
    std::erase_if(inputs, [&](size_t place) { return std::ranges::count(outputs, place) > 0; });
    TORCH_CHECK(!inputs.empty(), "every column is a target, which leaves no inputs");
    if (sides.second.schema && !sides.second.schema->columns.empty()) {
      outputs = places_of(data.columns, sides.second.schema->columns);
    }
    Examples examples{only_columns(data, inputs, sides.first),
                      only_columns(data, outputs, sides.second)};
    examples.outputs.report = {data.report.file};
    return examples;
  });
}

// Puts the outputs in the order of the inputs, if both files have the same ids.
void join_by_ids(Examples& examples) {
  Dataset& outputs = examples.outputs;
  if (const auto order =
          order_by_ids(outputs.row_names, examples.inputs.row_names, outputs.report)) {
    outputs.rows = Rows(outputs.rows.stored().index_select(0, at::tensor(*order)), outputs.scale);
    outputs.row_names = examples.inputs.row_names;
  }
}

Examples read_sides(const Source& source, const Targets& targets, const ReadOptions& options,
                    const std::pair<Side, Side>& sides) {
  Examples examples;
  if (sides.first.width == 0) {
    examples.outputs = read_source(source, sides.second.reading(options));
    examples.inputs.rows = at::empty({examples.outputs.rows.size(), 0});
  } else if (targets.source) {
    examples.inputs = read_source(source, sides.first.reading(options));
    const auto shared = ReadOptions().scale(options.scale()).header(options.header());
    examples.outputs =
        read_table(*targets.source, sides.second.reading(shared), Reading::Targets).data;
    check_pairs(examples.inputs.rows.size(), examples.outputs.rows.size());
    join_by_ids(examples);
  } else {
    examples = read_one_table(source, targets.columns, options, sides);
  }
  sides.first.width == 0 ? check_no_labels(examples.outputs, sides.second.reading(options))
                         : check_no_labels(examples.inputs, sides.first.reading(options));
  return examples;
}

}  // namespace

std::pair<Side, Side> sides_of(const AnyModel& model) {
  const auto undirected = [](const DBMOptions& options) {
    return std::pair<Side, Side>{
        {{}, 0}, {visible_range(options), options.sizes().front(), options.schema()}};
  };
  const auto directed = [](const auto& options, ValueRange range) {
    return std::pair<Side, Side>{{range, options.inputs(), options.input_schema()},
                                 {range, options.sizes().back(), options.output_schema()}};
  };
  return std::visit(
      c10::overloaded(
          [&](const DBM& one) { return undirected(one->options); },
          [&](const Classifier& one) { return undirected(one->options.body()); },
          [&](const SBN& one) { return directed(one->options, {}); },
          [&](const GaussianNetwork& one) {
            TORCH_CHECK(one->options, "a network of your own modules has no schema");
            return directed(*one->options, ValueRange::finite());
          },
          [](const auto&) -> std::pair<Side, Side> { TORCH_CHECK(false, kNoImageDistribution); }),
      model);
}

bool is_conditional(const AnyModel& model) {
  return conv_body(model) == nullptr && sides_of(model).first.width != 0;
}

Side given_side(const AnyModel& model) {
  const auto [inputs, outputs] = sides_of(model);
  return inputs.width == 0 ? outputs : inputs;
}

Dataset read_inputs(const AnyModel& model, const Source& source, const ReadOptions& options) {
  if (const ConvDBMImpl* body = conv_body(model)) {
    Dataset data = read_images(source, ReadOptions(options).schema(body->options.schema()));
    note_conversions(body->options, data);
    return data;
  }
  const Side side = given_side(model);
  Dataset data = read_source(source, side.reading(options));
  check_no_labels(data, side.reading(options));
  return data;
}

bool has_labels_for(const AnyModel& classifier, const Source& source, const Dataset& data) {
  const std::vector<std::string> found = classes_of(data.labels);
  const auto is_class = [&](const std::string& name) {
    return std::ranges::count(classes_in(classifier), name) > 0;
  };
  return !found.empty() && (!holds_image_files(source) || std::ranges::all_of(found, is_class));
}

Dataset read_training_data_for(const DBM& model, const Source& source, const ReadOptions& options) {
  Dataset data = read_inputs(model, source, options);
  add_weights(data, options);
  return data;
}

Examples read_examples(const Source& source, const Targets& targets, const ReadOptions& options,
                       ValueRange range) {
  const Side inputs{range, targets.empty() ? std::optional<int64_t>(0) : std::nullopt};
  return read_sides(source, targets, options, {inputs, {range}});
}

Examples read_examples_for(const AnyModel& model, const Source& source, const Targets& targets,
                           const ReadOptions& options) {
  TORCH_CHECK_VALUE(is_conditional(model) || targets.empty(),
                    "a model that takes no inputs has no --targets");
  return read_sides(source, targets, options, sides_of(model));
}

}  // namespace bndbm
