#include <c10/util/overloaded.h>

#include "python/binding/settings.h"

namespace bndbm::python {
namespace {

// The targets are a source, or the names of columns. A new model has yet to learn how to read.
Examples examples_for(const Model& model, bool is_new, PlainSource plain,
                      std::optional<PlainSource> targets, std::vector<std::string> columns,
                      const py::dict& given) {
  const ReadOptions options = read_options(given);
  const Source source = source_of(std::move(plain));
  const Targets where{targets ? std::optional(source_of(std::move(*targets))) : std::nullopt,
                      std::move(columns)};
  const bool is_bounded = !std::holds_alternative<GaussianNetwork>(model.any);
  return without_gil([&] {
    return is_new ? read_examples(source, where, options,
                                  is_bounded ? ValueRange() : ValueRange::finite())
                  : read_examples_for(model.any, source, where, options);
  });
}

// Binds a reader whose last two arguments are a source and its options.
template <typename... Before, typename Read>
auto reader(Read read) {
  return [read](const Before&... before, PlainSource source, const py::dict& given) {
    const ReadOptions options = read_options(given);
    return without_gil([&] { return read(before..., source_of(std::move(source)), options); });
  };
}

}  // namespace

Data data_of(PlainData plain) {
  const auto column_of = [](PlainColumn& column) {
    auto* texts = std::get_if<1>(&column.second);
    return texts != nullptr ? Column{column.first, {}, std::move(*texts)}
                            : Column{column.first, std::get<0>(column.second)};
  };
  return std::visit(c10::overloaded(
                        [&](std::vector<PlainColumn>& columns) -> Data {
                          Frame frame;
                          std::ranges::transform(columns, std::back_inserter(frame), column_of);
                          return frame;
                        },
                        [](auto& other) -> Data { return std::move(other); }),
                    plain);
}

Source source_of(PlainSource plain) {
  auto* data = std::get_if<PlainData>(&plain);
  return data != nullptr ? Source(data_of(std::move(*data))) : std::get<0>(plain);
}

PlainData plain_data(Data data) {
  const auto plain_column = [](Column& column) {
    return column.numbers.defined() ? PlainColumn(column.name, column.numbers)
                                    : PlainColumn(column.name, std::move(column.texts));
  };
  return std::visit(c10::overloaded(
                        [&](Frame& frame) -> PlainData {
                          std::vector<PlainColumn> columns;
                          std::ranges::transform(frame, std::back_inserter(columns), plain_column);
                          return columns;
                        },
                        [](auto& other) -> PlainData { return std::move(other); }),
                    data);
}

void bind_data(py::module_& module) {
  py::class_<ReadReport>(module, "ReadReport").def("messages", [](const ReadReport& report) {
    return c10::fmap(report.messages(), [](const std::string& text) { return py::bytes(text); });
  });
  py::class_<Dataset>(module, "Dataset")
      .def_readonly("report", &Dataset::report)
      .def("row_names",
           [](const Dataset& data) {
             return c10::fmap(data.row_names,
                              [](const std::string& name) { return py::bytes(name); });
           })
      .def(
          "rows", [](const Dataset& data) { return data.rows.tensor(); }, WithoutGil())
      .def("is_typed", [](const Dataset& data) { return !data.schema.types.empty(); });
  py::class_<Examples>(module, "Examples")
      .def(py::init([](const Dataset& outputs) { return Examples{{}, outputs}; }))
      .def_readonly("inputs", &Examples::inputs)
      .def_readonly("outputs", &Examples::outputs);

  module.def("read_training_data", reader(read_training_data))
      .def("read_images", reader(read_images))
      .def("read_inputs", reader<Model>([](const Model& model, const auto&... rest) {
             return read_inputs(model.any, rest...);
           }))
      .def("read_training_data_for", reader<Model>([](const Model& model, const auto&... rest) {
             return read_training_data_for(model.as<DBM>(), rest...);
           }))
      .def("read_examples", examples_for)
      .def("note_conversions",
           [](const Model& model, Dataset& data) {
             note_conversions(model.as<ConvDBM>()->options, data);
           })
      .def("labels_for", [](const Dataset& data, const std::optional<std::filesystem::path>& file) {
        Labels labels = labels_for(data, file);
        return std::pair(std::move(labels.names), std::move(labels.report));
      });
}

}  // namespace bndbm::python
