// Making models, and what Python's module needs to mirror one.
#include <c10/util/overloaded.h>

#include "python/binding/settings.h"

namespace bndbm::python {
namespace {

using Sizes = std::vector<int64_t>;

// Null unless it is a dense Boltzmann machine, or the classifier of one.
const DBMOptions* dense_options(const Model& model) {
  if (const auto* classifier = std::get_if<Classifier>(&model.any)) {
    return &(*classifier)->options.body();
  }
  const auto* machine = std::get_if<DBM>(&model.any);
  return machine != nullptr ? &(*machine)->options : nullptr;
}

const Schema& schema_of(const Model& model) {
  static const Schema none;
  const DBMOptions* options = dense_options(model);
  return options != nullptr ? options->schema() : none;
}

Model dbm_for(const Dataset& data, const Sizes& hidden, const std::optional<std::string>& phase,
              const py::dict& given) {
  const DBMOptions asked = with_settings(DBMOptions(Sizes()), given);
  const NegativePhase chosen =
      Settings::chosen("negative_phase", phase.value_or("pcd"), kPhaseNames);
  return {DBM(
      with_settings(dbm_options_for(data, hidden, asked.kind(), asked.recipe(), chosen), given))};
}

// A model whose sizes were given remembers its first data as one that was made for it does.
void remember(const Model& model, const Examples& data) {
  const auto directed = [&](auto& options) {
    options.input_schema(data.inputs.schema).output_schema(data.outputs.schema);
  };
  std::visit(
      c10::overloaded(
          [&](const DBM& one) {
            Schema& schema = one.ptr()->options.schema();
            const bool gaps = std::exchange(schema, data.outputs.schema).gaps;
            schema.gaps |= gaps;
          },
          [&](const ConvDBM& one) { one.ptr()->options.schema(data.outputs.schema); },
          [&](const SBN& one) { directed(one.ptr()->options); },
          [&](const GaussianNetwork& one) { directed(*one.ptr()->options); }, [](const auto&) {}),
      model.any);
}

Model new_classifier(const Model& source, const std::vector<std::string>& classes) {
  if (const auto* filters = std::get_if<ConvDBM>(&source.any)) {
    return {ConvClassifier(*filters, classes)};
  }
  return {Classifier(source.as<DBM>(), classes)};
}

Model clone(const Model& model) {
  return std::visit(
      [&]<typename Holder>(const Holder& one) {
        return Model{Holder(std::dynamic_pointer_cast<typename Holder::Impl>(one->clone()))};
      },
      model.any);
}

// Of one example that `forward` takes as it is.
Sizes input_shape(const Model& model) {
  const auto of_filters = [](const ConvOptions& options) {
    const int64_t side = std::llround(std::sqrt(options.pixels()));
    return Sizes{options.channels(), side, side};
  };
  return std::visit(
      c10::overloaded([&](const ConvDBM& one) { return of_filters(one->options); },
                      [&](const ConvClassifier& one) { return of_filters(one->body->options); },
                      [](const SBN& one) { return Sizes{one->width()}; },
                      [](const GaussianNetwork& one) { return Sizes{one->options->inputs()}; },
                      [&](const auto&) { return Sizes{dense_options(model)->sizes()[0]}; }),
      model.any);
}

void bind_model(py::module_& module) {
  py::class_<Model>(module, "Model")
      .def("kind", [](const Model& model) { return model.any.index(); })
      .def("parameters",
           [](const Model& model) { return model.module().named_parameters().pairs(); })
      .def("buffers", [](const Model& model) { return model.module().named_buffers().pairs(); })
      .def("train", [](const Model& model, bool on) { model.module().train(on); })
      .def("clone", clone)
      .def("summary",
           [](const Model& model) {
             std::ostringstream text;
             model.module().pretty_print(text);
             return text.str();
           })
      .def("methods", [](const Model& model) { return methods_of(model.any); })
      .def("to_bytes", [](const Model& model) { return py::bytes(to_bytes(model.any)); })
      .def(
          "save",
          [](const Model& model, const std::filesystem::path& path) {
            std::visit([&](const auto& one) { save(one, path); }, model.any);
          },
          WithoutGil())
      .def("classes", [](const Model& model) { return classes_in(model.any); })
      .def("describe_columns",
           [](const Model& model) { return describe_columns(schema_of(model)); })
      .def("is_typed", [](const Model& model) { return !schema_of(model).types.empty(); })
      .def("is_gaussian", [](const Model& model) { return schema_of(model).gaussian; })
      .def("is_conditional", [](const Model& model) { return is_conditional(model.any); })
      .def("sizes",
           [](const Model& model) {
             const DBMOptions* options = dense_options(model);
             return options != nullptr ? options->sizes() : Sizes();
           })
      .def("input_shape", input_shape);
}

void bind_classifier(py::module_& module) {
  module.def("new_classifier", new_classifier)
      .def("classifier_for",
           [](const Model& source, const Dataset& data, const std::vector<std::string>& labels) {
             return Model{classifier_for(source.any, data, labels)};
           })
      .def("freeze",
           [](const Model& model, int64_t count) {
             const auto* conv = std::get_if<ConvClassifier>(&model.any);
             conv != nullptr ? conv->ptr()->freeze(count)
                             : model.as<Classifier>().ptr()->freeze(count);
           })
      .def("passes",
           [](const Model& model) {
             const DBMOptions* options = dense_options(model);
             return options != nullptr ? std::optional(options->mean_field_steps()) : std::nullopt;
           })
      .def("reshape", [](const Model& model, bool shortcuts, std::optional<int64_t> passes) {
        ClassifierImpl& classifier = *model.as<Classifier>().ptr();
        DBMOptions& body = classifier.options.body();
        body.mean_field_steps(passes.value_or(body.mean_field_steps()));
        if (shortcuts) {
          classifier.add_shortcuts();
        }
      });
}

}  // namespace

void bind_models(py::module_& module) {
  bind_model(module);
  bind_classifier(module);
  module
      .def(
          "load", [](const std::filesystem::path& path) { return Model{load_any(path)}; },
          WithoutGil())
      .def("from_bytes", [](const py::bytes& bytes) { return Model{from_bytes(bytes)}; })
      .def("new_dbm",
           [](const Sizes& sizes, const py::dict& given) {
             return Model{DBM(with_settings(DBMOptions(sizes), given))};
           })
      .def("check_dbm_options",
           [](const py::dict& given) { with_settings(DBMOptions(Sizes()), given); })
      .def("dbm_for", dbm_for)
      .def("remember", remember)
      .def("new_conv",
           [](int64_t channels, int64_t patch, const py::dict& given) {
             return Model{ConvDBM(with_settings(ConvOptions(channels, patch), given))};
           })
      .def("conv_for",
           [](const Dataset& data, int64_t patch, const py::dict& given) {
             return Model{ConvDBM(with_settings(conv_options_for(data, patch), given))};
           })
      .def("new_sbn",
           [](int64_t inputs, const Sizes& sizes, const std::string& binarize) {
             return Model{
                 SBN(SBNOptions(inputs, sizes)
                         .binarize(Settings::chosen("binarize", binarize, kBinarizeNames)))};
           })
      .def("new_gaussian", [](int64_t inputs, const Sizes& sizes, int64_t width) {
        return Model{GaussianNetwork(GaussianOptions(inputs, sizes).width(width))};
      });
}

}  // namespace bndbm::python
