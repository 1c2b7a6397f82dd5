// Scores of rows, and couplings of columns.
#include <bndbm/measures/couplings.h>
#include <bndbm/measures/directed.h>
#include <bndbm/workflow/outputs.h>
#include <c10/util/overloaded.h>

#include "src/io/data/writer.h"
#include "src/nn/schema.h"
#include "torch_ops/guards.h"

namespace bndbm {

Scored scores(const AnyModel& model, const Examples& data, const OnRows& on_rows,
              const std::optional<at::Generator>& generator) {
  const PlainMath plain_math;
  Scored scored;
  scored.rows = std::visit(
      c10::overloaded(
          [&](const DBM& one) {
            // An error in log Z moves all scores alike, so a short run of AIS will do.
            const auto options = LikelihoodOptions()
                                     .ais(AisOptions().chains(100).temperatures(3000))
                                     .reverse(false)
                                     .on_rows(on_rows);
            const Likelihood found = likelihood(one, data.outputs.rows, options, generator);
            scored.log_z = found.log_z;
            return found.rows;
          },
          [](const Classifier&) -> at::Tensor {
            TORCH_CHECK(false,
                        "a classifier gives rows no probability; use the model that it came from");
          },
          [](const ConvDBM&) -> at::Tensor { TORCH_CHECK(false, kNoImageDistribution); },
          [](const ConvClassifier&) -> at::Tensor { TORCH_CHECK(false, kNoImageDistribution); },
          [&](const auto& one) {
            return directed_likelihood(one, data.inputs.rows, data.outputs.rows, Method::Auto, 1000,
                                       generator)
                .rows;
          }),
      model);
  scored.mean = scored.rows.mean().item<double>();
  return scored;
}

Scored write_scores(const AnyModel& model, const Examples& data, const std::filesystem::path& out,
                    const std::optional<at::Generator>& generator) {
  const Dataset& named = data.outputs.row_names.empty() ? data.inputs : data.outputs;
  const bool has_ids = !named.row_names.empty();
  TableWriter writer(out, data.outputs.rows.size(),
                     has_ids ? Cells{named.index_name, "score"} : Cells{"score"});
  Scored scored = scores(model, data, {}, generator);
  writer.append(scored.rows.unsqueeze(1),
                has_ids ? TextColumns{{0, named.row_names}} : TextColumns());
  writer.commit();
  return scored;
}

int64_t write_couplings(const DBM& model, const std::filesystem::path& out,
                        const std::optional<at::Generator>& generator) {
  TORCH_CHECK_VALUE(extension_of(out) == ".csv",
                    "only CSV can hold couplings; end its name in .csv");
  const Schema& schema = model->options.schema();
  const at::Tensor strengths = couplings(model, generator);
  at::Tensor is_used = at::ones({strengths.size(0)}, at::kBool);
  for (int64_t column = 0; column < std::ssize(schema.types); ++column) {
    is_used[column] = schema.types[column].count_units() > 0;
  }
  const at::Tensor pairs = at::outer(is_used, is_used).triu(1).nonzero();
  const at::Tensor values = strengths.index({pairs.select(1, 0), pairs.select(1, 1)});
  const at::Tensor order = values.argsort(/*stable=*/true, 0, /*descending=*/true);
  const auto names = [&](const at::Tensor& some, int64_t side) {
    const at::Tensor columns = pairs.select(1, side).index_select(0, some);
    return c10::fmap(c10::ArrayRef(columns.const_data_ptr<int64_t>(), columns.numel()),
                     [&](int64_t column) { return column_name(schema, column); });
  };
  TableWriter writer(out, pairs.size(0), {"first", "second", "strength"});
  for (const at::Tensor& some : order.split(kRowsWrittenAtOnce)) {
    writer.append(values.index_select(0, some).unsqueeze(1),
                  {{0, names(some, 0)}, {1, names(some, 1)}});
  }
  writer.commit();
  return pairs.size(0);
}

}  // namespace bndbm
