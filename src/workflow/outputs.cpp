// Features and predictions.
#include <bndbm/workflow/outputs.h>
#include <c10/util/overloaded.h>

#include "src/directed/sbn/passes.h"
#include "src/io/data/writer.h"
#include "src/nn/checked.h"
#include "src/nn/input.h"
#include "src/nn/layer_choice.h"
#include "src/workflow/sides.h"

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
  const at::NoGradGuard no_grad;
  return chosen_layer(
      std::visit(
          c10::overloaded([&](const SBN& one) { return checked::activities(*one, rows); },
                          [&](const GaussianNetwork& one) { return gaussian_means(one, rows); },
                          [&](const auto& one) { return checked::mean_field(*one, rows); }),
          model),
      layer);
}

void check_inputs(const AnyModel& model, const Rows& rows) {
  const auto [inputs, outputs] = sides_of(model);
  const Side& taken = inputs.width == 0 ? outputs : inputs;
  check_rows(rows, taken.width.value(), taken.range);
}

}  // namespace

void check_output(const std::filesystem::path& out,
                  const std::vector<std::filesystem::path>& inputs) {
  const auto whole = [](const std::filesystem::path& name) {
    return std::filesystem::weakly_canonical(std::filesystem::absolute(name));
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

int64_t write_features(const AnyModel& model, const Dataset& data, const std::filesystem::path& out,
                       const std::string& layer) {
  check_inputs(model, data.rows);
  TableWriter writer(out, data.rows.size());
  int64_t columns = 0;
  for_each_slice(data.rows, kRowsWrittenAtOnce, [&](const at::Tensor& rows, int64_t /*first*/) {
    const at::Tensor values = checked_features(model, rows, layer);
    columns = values.size(1);
    writer.append(values);
  });
  writer.commit();
  return columns;
}

at::Tensor write_predictions(const Classifier& model, const Dataset& data,
                             const std::filesystem::path& out) {
  const at::NoGradGuard no_grad;
  check_inputs(model, data.rows);
  const std::vector<std::string>& classes = model->options.classes();
  Cells header = c10::fmap(classes, [](const std::string& name) { return "p_" + name; });
  header.insert(header.begin(), "label");
  header.insert(header.begin(), data.row_names.empty() ? 0 : 1, data.index_name);
  TableWriter writer(out, data.rows.size(), header);
  Tensors guesses;
  for_each_slice(data.rows, kRowsWrittenAtOnce, [&](const at::Tensor& rows, int64_t first) {
    const at::Tensor probabilities = checked::logits(*model, rows).softmax(1).cpu();
    const at::Tensor& best = guesses.emplace_back(probabilities.argmax(1));
    const Cells labels = c10::fmap(c10::ArrayRef(best.const_data_ptr<int64_t>(), best.numel()),
                                   [&](int64_t number) { return classes[number]; });
    std::vector<c10::ArrayRef<std::string>> text{labels};
    if (!data.row_names.empty()) {
      text.insert(text.begin(), c10::ArrayRef(data.row_names).slice(first));
    }
    writer.append(probabilities, text);
  });
  writer.commit();
  return at::cat(guesses);
}

}  // namespace bndbm
