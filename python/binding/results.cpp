// What models compute. `on_rows` is Python's own function, in which Ctrl-C takes effect.
#include "python/binding/settings.h"

namespace bndbm::python {
namespace {

at::Tensor forward(const Model& model, const at::Tensor& input) {
  return std::visit([&](const auto& one) { return one.ptr()->forward(input); }, model.any);
}

CompleteOptions complete_options(const std::string& method, std::optional<int64_t> steps,
                                 std::optional<int64_t> draws, const OnRows& on_rows) {
  return CompleteOptions()
      .method(Settings::chosen("method", method, kCompletionNames))
      .steps(steps)
      .draws(draws)
      .on_rows(on_rows);
}

std::pair<PlainData, ReadReport> filled(const Model& model, PlainData data, const py::dict& given,
                                        const CompleteOptions& options,
                                        const Generator& generator) {
  const ReadOptions reading = read_options(given);
  Filled result = without_gil([&] {
    return complete_data(model.as<DBM>(), data_of(std::move(data)), reading, options, generator);
  });
  return {plain_data(std::move(result.data)), result.report};
}

ReadReport filled_file(const Model& model, const std::filesystem::path& data,
                       const std::filesystem::path& out, const py::dict& given,
                       const CompleteOptions& options, const Generator& generator) {
  const ReadOptions reading = read_options(given);
  return without_gil([&] {
    check_output(out, {data});
    return complete_file(model.as<DBM>(), data, out, reading, options, generator).report;
  });
}

PlainData samples(const Model& model, int64_t count, std::optional<int64_t> steps,
                  const SampleOptions::Cells& given, const Dataset* inputs, const OnRows& on_rows,
                  const Generator& generator) {
  SampleOptions options = SampleOptions().count(count).steps(steps).given(given).on_rows(on_rows);
  if (inputs != nullptr) {
    options.inputs(inputs->rows);
  }
  return plain_data(draw_samples(model.any, options, generator));
}

std::optional<std::string> mixing_warning(const Model& model, std::optional<int64_t> steps,
                                          const Generator& generator) {
  const DBM& machine = model.as<DBM>();
  return mixing(machine, sample_steps(machine, SampleOptions().steps(steps)), generator).warning();
}

}  // namespace

void bind_results(py::module_& module) {
  py::class_<CompleteOptions>(module, "CompleteOptions").def(py::init(&complete_options));
  module.def("forward", forward, WithoutGil())
      .def(
          "features",
          [](const Model& model, const Dataset& data, const std::optional<std::string>& layer,
             bool narrow, const OnRows& on_rows) {
            return features(narrow ? narrowed(model.any) : model.any, data, layer, on_rows);
          },
          WithoutGil())
      .def(
          "probabilities",
          [](const Model& model, const Dataset& data, const OnRows& on_rows) {
            return class_probabilities(model.any, data, on_rows);
          },
          WithoutGil())
      .def(
          "reconstruct",
          [](const Model& model, const at::Tensor& rows) {
            return model.as<DBM>()->reconstruct(rows);
          },
          WithoutGil())
      .def(
          "scores",
          [](const Model& model, const Examples& data, const OnRows& on_rows,
             const Generator& generator) {
            return scores(model.any, data, on_rows, generator).rows;
          },
          WithoutGil())
      .def(
          "couplings",
          [](const Model& model, const Generator& generator) {
            return couplings(model.as<DBM>(), generator);
          },
          WithoutGil())
      .def("complete", filled)
      .def("complete_file", filled_file)
      .def("samples", samples, WithoutGil())
      .def("mixing_warning", mixing_warning, WithoutGil());
}

}  // namespace bndbm::python
