#include <bndbm/workflow/outputs.h>
#include <fmt/ranges.h>

#include "src/io/data/writer.h"
#include "src/io/pictures.h"
#include "src/io/typed/typed_file.h"
#include "src/nn/checked.h"
#include "src/nn/fold.h"
#include "src/nn/input.h"
#include "src/nn/reservoir.h"
#include "src/workflow/given.h"
#include "src/workflow/images.h"
#include "src/workflow/sides.h"
#include "torch_ops/guards.h"

namespace bndbm {
namespace {

constexpr int64_t kDefaultSamples = 100;
constexpr int64_t kChainsAtOnce = 800;

at::Tensor last_probabilities(const SBNImpl& model, const at::Tensor& inputs,
                              const std::optional<at::Generator>& generator) {
  const at::Tensor first = inference_input(checked_rows(inputs, model.options.inputs()),
                                           model.initialized, model.options.binarize());
  const at::Tensor spins = 2 * at::bernoulli(first.cpu().clamp(0, 1), generator) - 1;
  const Tensors states = model.sample_states(spins, generator);
  return (2 * model.layers.back().ptr()->forward(states[states.size() - 2])).sigmoid();
}

at::Tensor samples_of(const AnyModel& model, bool as_picture, const SampleOptions& options,
                      const std::optional<at::Generator>& generator) {
  const int64_t count = options.count().value_or(options.inputs() ? 1 : kDefaultSamples);
  if (const auto* dbm = std::get_if<DBM>(&model)) {
    const int64_t steps = sample_steps(*dbm, options);
    if (!options.given().empty()) {
      const at::Tensor rows = given_row((*dbm)->options, options.given()).units.expand({count, -1});
      return complete(*dbm, rows, CompleteOptions().steps(steps).draws(1), generator);
    }
    return as_picture ? (*dbm)->sample_probabilities(count, steps, generator)
                      : (*dbm)->sample(count, steps, generator);
  }
  const at::Tensor inputs = options.inputs()
                                ? options.inputs()->tensor().repeat_interleave(count, 0)
                                : at::empty({count, 0});
  if (const auto* sbn = std::get_if<SBN>(&model)) {
    return as_picture ? last_probabilities(**sbn, inputs, generator)
                      : (*sbn)->sample(inputs, generator);
  }
  TORCH_CHECK_VALUE(!as_picture,
                    "a Gaussian network's samples are not pictures; write .npy or .csv");
  auto gaussian = std::get<GaussianNetwork>(model);
  return Rows(inputs).map(
      [&](const at::Tensor& rows) { return gaussian->sample(rows, generator); });
}

// The cells of all columns that are not ignored.
Cells without_ignored(const Cells& cells, const Schema& schema) {
  Cells used;
  for (size_t column = 0; column < cells.size(); ++column) {
    used.insert(used.end(), schema.types[column].kind != ColumnKind::Ignored ? 1 : 0,
                cells[column]);
  }
  return used;
}

// The model, if its samples are cells. Throws if it has no samples, or none with these options.
const DBM* typed_sampler(const AnyModel& model, const SampleOptions& options) {
  TORCH_CHECK(conv_body(model) == nullptr, kNoImageDistribution);
  TORCH_CHECK(!std::holds_alternative<Classifier>(model),
              "a classifier has no samples; use the model that it came from");
  TORCH_CHECK_VALUE(is_conditional(model) == options.inputs().has_value(),
                    options.inputs()
                        ? "this model takes no inputs; leave out DATA"
                        : "a conditional model needs rows of inputs: bndbm sample MODEL DATA");
  const auto* dbm = std::get_if<DBM>(&model);
  TORCH_CHECK_VALUE(dbm != nullptr || options.given().empty(), "--given is for Boltzmann machines");
  return dbm != nullptr && !(*dbm)->options.schema().types.empty() ? dbm : nullptr;
}

// Calls `visit` on a few samples at a time, each with a cell for every column of the schema.
int64_t for_each_typed_samples(const DBM& model, const SampleOptions& options, RandomKey key,
                               const std::function<void(const std::vector<Cells>&)>& visit) {
  const int64_t count = options.count().value_or(kDefaultSamples);
  TORCH_CHECK(count >= 1, "expected a count of 1 or more, got ", count);
  const GivenRow given = given_row(model->options, options.given());
  const auto drawing = CompleteOptions().steps(sample_steps(model, options)).draws(1);
  const Codec codec(model->options.schema().types);
  for (int64_t done = 0; done < count; done += kChainsAtOnce) {
    const at::Tensor rows = given.units.expand({std::min(kChainsAtOnce, count - done), -1});
    const at::Tensor states = checked::complete(*model, rows, drawing, key.fork(2 * done));
    std::vector<Cells> samples = codec.cells_of(states, key.fork(2 * done + 1));
    for (Cells& cells : samples) {
      for (const auto& [column, cell] : given.cells) {
        cells[column] = cell;
      }
    }
    visit(samples);
    tell(options.on_rows(), done + rows.size(0), count);
  }
  return count;
}

int64_t write_typed_samples(const DBM& model, const std::filesystem::path& out,
                            const SampleOptions& options, RandomKey key) {
  const Schema& schema = model->options.schema();
  const bool as_fasta = !schema.alphabet.empty() && is_fasta_name(out);
  TORCH_CHECK_VALUE(as_fasta || extension_of(out) == ".csv", "the model draws ",
                    schema.alphabet.empty() ? "a typed table; end --out in .csv"
                                            : "sequences; end --out in .fasta or .csv");
  const Draft draft(out);
  draft.append(schema.columns.empty() ? "" : table_line(without_ignored(schema.columns, schema)));
  int64_t number = 0;
  const int64_t count = for_each_typed_samples(model, options, key, [&](const auto& samples) {
    std::string lines;
    for (const Cells& cells : samples) {
      lines += as_fasta ? fmt::format(">sample_{}\n{}\n", ++number, fmt::join(cells, ""))
                        : table_line(without_ignored(cells, schema));
    }
    draft.append(lines);
  });
  draft.commit();
  return count;
}

Data typed_samples(const DBM& model, const SampleOptions& options, RandomKey key) {
  const Schema& schema = model->options.schema();
  Sequences sequences;
  Frame frame(schema.types.size());
  for_each_typed_samples(model, options, key, [&](const std::vector<Cells>& samples) {
    for (const Cells& cells : samples) {
      if (!schema.alphabet.empty()) {
        sequences.push_back(fmt::format("{}", fmt::join(cells, "")));
        continue;
      }
      for (size_t column = 0; column < cells.size(); ++column) {
        frame[column].texts.push_back(cells[column]);
      }
    }
  });
  if (!schema.alphabet.empty()) {
    return sequences;
  }
  Frame used;
  for (size_t column = 0; column < frame.size(); ++column) {
    if (schema.types[column].kind != ColumnKind::Ignored) {
      frame[column].name = schema.columns.empty() ? "" : schema.columns[column];
      used.push_back(with_numbers(std::move(frame[column]), schema.types[column]));
    }
  }
  return used;
}

}  // namespace

// A reservoir needs no burn-in, and its clusters have had their shares set.
int64_t sample_steps(const DBM& model, const SampleOptions& options) {
  constexpr int64_t kStepsFromNoise = 2000;
  constexpr int64_t kStepsFromAReservoir = 100;
  const PlainMath plain_math;
  const bool has_start =
      options.given().empty() && current_reservoir(*model, fold(*model)) != nullptr;
  return options.steps().value_or(has_start ? kStepsFromAReservoir : kStepsFromNoise);
}

Data draw_samples(const AnyModel& model, const SampleOptions& options,
                  const std::optional<at::Generator>& generator) {
  const PlainMath plain_math;
  if (const DBM* typed = typed_sampler(model, options)) {
    return typed_samples(*typed, options, RandomKey::from(generator));
  }
  const int64_t count = options.count().value_or(kDefaultSamples);
  if (!std::holds_alternative<DBM>(model) || count <= kChainsAtOnce) {
    return samples_of(model, false, options, generator);
  }
  Tensors parts;
  for (int64_t done = 0; done < count; done += kChainsAtOnce) {
    const int64_t some = std::min(kChainsAtOnce, count - done);
    parts.push_back(samples_of(model, false, SampleOptions(options).count(some), generator));
    tell(options.on_rows(), done + some, count);
  }
  return at::cat(parts);
}

int64_t write_samples(const AnyModel& model, const std::filesystem::path& out,
                      const SampleOptions& options, const std::optional<at::Generator>& generator) {
  const PlainMath plain_math;
  if (const DBM* typed = typed_sampler(model, options)) {
    return write_typed_samples(*typed, out, options, RandomKey::from(generator));
  }
  const auto* dbm = std::get_if<DBM>(&model);
  TORCH_CHECK_VALUE(!is_fasta_name(out),
                    "the model is not trained on sequences; end --out in .csv, .npy or .png");
  const bool as_picture = extension_of(out) == ".png";
  const at::Tensor samples = samples_of(model, as_picture, options, generator);
  const Schema schema = sides_of(model).second.schema.value();
  as_picture ? write_image_grid(dbm != nullptr ? as_shades(**dbm, samples) : samples, out,
                                schema.image_shape)
             : write_table(samples, out, schema);
  return samples.size(0);
}

}  // namespace bndbm
