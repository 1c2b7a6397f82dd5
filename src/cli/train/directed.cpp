#include "src/cli/evaluate_directed.h"
#include "src/cli/train/request.h"
#include "src/directed/description.h"
#include "src/training/loop.h"

namespace bndbm::cli {
namespace {

constexpr int64_t kSamplesMeasured = 20;

// In the order in which they are drawn.
std::vector<int64_t> directed_sizes(const TrainRequest& request,
                                    const std::vector<int64_t>& otherwise, const Examples& data) {
  std::vector<int64_t> sizes = request.layers.empty() ? otherwise : request.layers;
  std::erase(sizes, 0);
  if (data.inputs.rows.width() == 0) {
    std::ranges::reverse(sizes);
  }
  sizes.push_back(data.outputs.rows.width());
  return sizes;
}

template <typename Model>
std::optional<Examples> read_valid(const Model& model, const TrainRequest& request,
                                   const DirectedTraining& own) {
  require_usage(request.valid || !own.valid_targets, "--valid-targets needs --valid");
  if (!request.valid) {
    return std::nullopt;
  }
  require_usage(own.valid_targets || !own.targets || !std::filesystem::exists(*own.targets),
                "with --targets in a file, --valid needs --valid-targets");
  return own.targets
             ? read_examples(*request.valid, own.valid_targets, request.reading, schemas_of(*model))
             : read_generative(*request.valid, request.reading, schemas_of(*model).second);
}

template <typename Model>
Json train_directed(Model model, const Examples& data, TrainRequest& request,
                    const DirectedTraining& own, at::Device device) {
  const std::optional<Examples> valid = read_valid(model, request, own);
  model->to(device);
  const auto likelihood = [&](const Examples& some) {
    const Estimate found = model->log_likelihood(spread_rows(some.inputs.rows, kRowsMeasured),
                                                 spread_rows(some.outputs.rows, kRowsMeasured),
                                                 kSamplesMeasured, generator_for({}));
    return found.value.mean().item<double>();
  };
  const auto measure = [&](const Progress&) {
    Json line{{"log_likelihood", likelihood(data)}};
    if (valid) {
      line["valid_log_likelihood"] = likelihood(*valid);
    }
    return line;
  };
  Supervisor& supervisor = request.supervisor;
  const TrainOptions training = supervisor.attach(request.training, measure, valid.has_value());
  const int64_t rows = data.outputs.rows.size();
  Json result{{"out", request.out}, {"rows", rows}, {"epochs", epochs_for(training, rows)}};
  result.update(
      supervisor.run([&] { return fit(model, data.inputs.rows, data.outputs.rows, training); }));
  if (supervisor.is_first_rank) {
    save(model, request.out);
    Json settings{{"data", request.data}, {"batch_size", training.batch_size()}};
    settings.update(describe(*model));
    settings.update(result);
    supervisor.write_report(request.out, settings);
  }
  return result;
}

}  // namespace

Json DirectedTraining::run_sbn(TrainRequest& request, at::Device device) const {
  const Examples data = targets ? read_examples(request.data, targets, request.reading, {})
                                : read_generative(request.data, request.reading, {});
  const auto options =
      SBNOptions(data.inputs.rows.width(), directed_sizes(request, {200, 200}, data))
          .binarize(request.binarize.value_or(Binarize::Sample))
          .image_shape(data.outputs.image_shape)
          .input_columns(data.inputs.columns)
          .output_columns(data.outputs.columns);
  return train_directed(SBN(options), data, request, *this, device);
}

Json DirectedTraining::run_gaussian(TrainRequest& request, at::Device device) const {
  require_usage(targets.has_value(), "--model gaussian needs --targets");
  require_usage(!request.binarize, "--binarize does not apply to --model gaussian");
  const Examples data = read_examples(request.data, targets, request.reading,
                                      {{ValueRange::finite()}, {ValueRange::finite()}});
  const auto options = GaussianOptions(data.inputs.rows.width(), directed_sizes(request, {8}, data))
                           .width(width)
                           .input_columns(data.inputs.columns)
                           .output_columns(data.outputs.columns);
  return train_directed(GaussianNetwork(options), data, request, *this, device);
}

}  // namespace bndbm::cli
