// Features and predictions.
#include <bndbm/workflow/outputs.h>
#include <c10/util/overloaded.h>

#include "src/directed/sbn/passes.h"
#include "src/io/data/writer.h"
#include "src/nn/checked.h"
#include "src/nn/conv/inference.h"
#include "src/nn/input.h"
#include "src/nn/layer_choice.h"
#include "src/workflow/images.h"
#include "src/workflow/sides.h"
#include "torch_ops/guards.h"

namespace bndbm {
namespace {

Tensors gaussian_means(const GaussianNetwork& model, const at::Tensor& rows) {
  Tensors means{rows.to(model->input_mean.options())};
  for (size_t index = 0; index < model->layers.size(); ++index) {
    means.push_back(model.ptr()->conditional(index, means.back()).mean);
  }
  return {means.begin() + 1, means.end()};
}

at::Tensor checked_features(const AnyModel& model, const at::Tensor& rows,
                            const std::string& layer) {
  const PlainMath plain_math;
  return chosen_layer(
      std::visit(
          c10::overloaded([&](const SBN& one) { return checked::activities(*one, rows); },
                          [&](const GaussianNetwork& one) { return gaussian_means(one, rows); },
                          [&](const DBM& one) { return checked::mean_field(*one, rows); },
                          [&](const Classifier& one) { return checked::mean_field(*one, rows); },
                          [](const auto&) -> Tensors { TORCH_INTERNAL_ASSERT(false); }),
          model),
      layer);
}

void check_inputs(const AnyModel& model, const Rows& rows) {
  TORCH_CHECK(conv_body(model) == nullptr, "a convolutional model takes images, and not rows");
  const Side taken = given_side(model);
  check_rows(rows, taken.width.value(), taken.range);
}

// Calls `visit(results, their first row)` on a few of the data at a time. The results are those of
// `of_rows`, or for a convolutional model those that `of_features` makes of its layers' features.
void for_each_result(const AnyModel& model, const Dataset& data,
                     const std::function<at::Tensor(const at::Tensor&)>& of_rows,
                     const std::function<at::Tensor(const Tensors&)>& of_features,
                     const std::function<void(const at::Tensor&, int64_t)>& visit) {
  const PlainMath plain_math;
  if (const ConvDBMImpl* body = conv_body(model)) {
    TORCH_CHECK(data.images.size() > 0, "a convolutional model takes the data of read_images");
    const conv::Extractor extract(*body);
    conv::for_each_few(at::arange(data.images.size()), [&](const at::Tensor& some, int64_t first) {
      visit(of_features(extract(data.images, some)), first);
    });
    return;
  }
  check_inputs(model, data.rows);
  for_each_slice(data.rows, kRowsWrittenAtOnce,
                 [&](const at::Tensor& rows, int64_t first) { visit(of_rows(rows), first); });
}

using Visit = std::function<void(const at::Tensor&, int64_t)>;

void for_each_features(const AnyModel& model, const Dataset& data,
                       const std::optional<std::string>& layer, const Visit& visit) {
  TORCH_CHECK(data.rows.size() > 0, "there are no rows to describe");
  const std::string chosen = layer.value_or(default_layer(model));
  for_each_result(
      model, data, [&](const at::Tensor& rows) { return checked_features(model, rows, chosen); },
      [&](const Tensors& layers) { return chosen_layer(layers, chosen); }, visit);
}

void for_each_probabilities(const AnyModel& model, const Dataset& data, const Visit& visit) {
  for_each_result(
      model, data,
      [&](const at::Tensor& rows) { return checked::logits(*std::get<Classifier>(model), rows); },
      [&](const Tensors& layers) {
        return conv::logits_of(*std::get<ConvClassifier>(model), layers);
      },
      [&](const at::Tensor& logits, int64_t first) { visit(logits.softmax(1), first); });
}

// Copies each part into `whole`, which has a row for each of the data's.
Visit collecting(at::Tensor& whole, const Dataset& data, const OnRows& on_rows) {
  return [&](const at::Tensor& part, int64_t first) {
    whole = whole.defined() ? whole : part.new_empty({data.rows.size(), part.size(1)});
    whole.narrow(0, first, part.size(0)).copy_(part);
    tell(on_rows, first + part.size(0), whole.size(0));
  };
}

// The ids of `count` rows from `first`.
Cells ids_of(const Dataset& data, int64_t first, int64_t count) {
  Cells ids;
  for (int64_t row = first; row < first + count; ++row) {
    ids.push_back(data.row_names.empty() ? std::to_string(row + 1) : data.row_names.at(row));
  }
  return ids;
}

std::string id_header(const Dataset& data, const std::filesystem::path& out) {
  TORCH_CHECK_VALUE(extension_of(out) == ".csv", "only CSV can hold --ids; end --out in .csv");
  return data.row_names.empty() ? "id" : data.index_name;
}

}  // namespace

void check_output(const std::filesystem::path& out,
                  const std::vector<std::filesystem::path>& inputs) {
  // A pipe has no such path, and is never the output.
  const auto whole = [](const std::filesystem::path& name) {
    std::error_code unresolved;
    const auto path =
        std::filesystem::weakly_canonical(std::filesystem::absolute(name), unresolved);
    return unresolved ? name : path;
  };
  for (const std::filesystem::path& input : inputs) {
    TORCH_CHECK_VALUE(whole(out) != whole(input), "writing ", out.string(),
                      " would replace another file of this command; choose a new name");
  }
  check_writable(out);
}

at::Tensor features(const AnyModel& model, const Rows& rows, const std::string& layer) {
  check_inputs(model, rows);
  return rows.map([&](const at::Tensor& some) { return checked_features(model, some, layer); });
}

at::Tensor features(const AnyModel& model, const Dataset& data,
                    const std::optional<std::string>& layer, const OnRows& on_rows) {
  at::Tensor whole;
  for_each_features(model, data, layer, collecting(whole, data, on_rows));
  return whole;
}

at::Tensor class_probabilities(const AnyModel& model, const Dataset& data, const OnRows& on_rows) {
  const auto classes = std::ssize(classes_in(model));
  at::Tensor whole;
  for_each_probabilities(model, data, collecting(whole, data, on_rows));
  return whole.defined() ? whole : at::empty({0, classes});
}

AnyModel narrowed(const AnyModel& model) {
  const auto* machine = std::get_if<DBM>(&model);
  if (machine == nullptr) {
    return model;
  }
  DBM same(std::make_shared<DBMImpl>(**machine));
  same->options.narrow(true);
  return same;
}

const char* default_layer(const AnyModel& model) {
  return conv_body(model) != nullptr ? "all" : "top";
}

int64_t write_features(const AnyModel& model, const Dataset& data, const std::filesystem::path& out,
                       const std::optional<std::string>& layer, bool ids) {
  Cells header(ids ? 1 : 0, ids ? id_header(data, out) : "");
  std::optional<TableWriter> writer;
  int64_t columns = 0;
  for_each_features(model, data, layer, [&](const at::Tensor& values, int64_t first) {
    columns = values.size(1);
    while (ids && std::ssize(header) <= columns) {
      header.push_back(c10::str("feature_", header.size()));
    }
    const Cells names = ids_of(data, first, ids ? values.size(0) : 0);
    (writer ? *writer : writer.emplace(out, data.rows.size(), header))
        .append(values, ids ? TextColumns{{0, names}} : TextColumns());
  });
  writer.value().commit();
  return columns;
}

at::Tensor write_predictions(const AnyModel& model, const Dataset& data,
                             const std::filesystem::path& out, bool ids) {
  const std::vector<std::string>& classes = classes_in(model);
  Cells header = c10::fmap(classes, [](const std::string& name) { return "p_" + name; });
  header.insert(header.begin(), "label");
  const bool has_ids = ids || !data.row_names.empty();
  header.insert(header.begin(), has_ids ? 1 : 0, ids ? id_header(data, out) : data.index_name);
  TableWriter writer(out, data.rows.size(), header);
  Tensors guesses;
  for_each_probabilities(model, data, [&](const at::Tensor& found, int64_t first) {
    const at::Tensor probabilities = found.cpu();
    const at::Tensor& best = guesses.emplace_back(probabilities.argmax(1));
    const Cells labels = c10::fmap(c10::ArrayRef(best.const_data_ptr<int64_t>(), best.numel()),
                                   [&](int64_t number) { return classes[number]; });
    const Cells names = ids_of(data, first, has_ids ? found.size(0) : 0);
    writer.append(probabilities,
                  has_ids ? TextColumns{{0, names}, {1, labels}} : TextColumns{{0, labels}});
  });
  writer.commit();
  return at::cat(guesses);
}

}  // namespace bndbm
