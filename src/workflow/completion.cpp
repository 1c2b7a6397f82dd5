#include <bndbm/workflow/outputs.h>

#include "src/io/data/table.h"
#include "src/io/data/writer.h"
#include "src/io/pictures.h"
#include "src/io/typed/typed_file.h"
#include "src/nn/checked.h"
#include "src/nn/input.h"
#include "src/workflow/sides.h"

namespace bndbm {

namespace {

using Fill = std::function<at::Tensor(const at::Tensor&)>;

// Every column goes back to its place, and every given value keeps the file's scale.
void write_filled(const Table& table, const std::filesystem::path& out, int64_t copies,
                  const Fill& fill) {
  const Dataset& data = table.data;
  const at::Tensor order =
      table.value_places.empty()
          ? at::arange(data.rows.width())
          : at::tensor(std::vector<int64_t>(table.value_places.begin(), table.value_places.end()))
                .argsort();
  const at::Tensor places = order.argsort();
  decltype(Schema::spellings) spellings;
  for (const auto& [column, words] : data.schema.spellings) {
    spellings[places[column].item<int64_t>()] = words;
  }
  Cells header = table.header;
  header.resize(std::min(header.size(), table.value_places.size() + table.text.size()));

  TableWriter writer(out, data.rows.size() * copies, header, spellings);
  for_each_slice(
      data.rows, (kRowsWrittenAtOnce - 1) / copies + 1, [&](const at::Tensor& rows, int64_t first) {
        const at::Tensor given =
            data.rows.stored().narrow(0, first, rows.size(0)).repeat_interleave(copies, 0);
        std::map<size_t, Cells> repeated;
        TextColumns text;
        for (const auto& [place, cells] : table.text) {
          for (const std::string& cell : c10::ArrayRef(cells).slice(first, rows.size(0))) {
            repeated[place].insert(repeated[place].end(), copies, cell);
          }
          text[place] = repeated[place];
        }
        writer.append(
            at::where(given.isnan(), fill(rows) * data.scale, given).index_select(1, order), text);
      });
  writer.commit();
}

Completed complete_typed(const DBM& model, const TypedFile& file, const std::filesystem::path& out,
                         const CompleteOptions& options, RandomKey key) {
  constexpr int64_t kRowsAtOnce = 800;
  const bool is_alignment = !file.data.schema.alphabet.empty();
  TORCH_CHECK_VALUE(
      is_alignment ? is_fasta_name(out) : extension_of(out) == ".csv", "the model fills ",
      is_alignment ? "sequences; end --out in .fasta" : "a typed table; end --out in .csv");
  const int64_t copies = options.draws().value_or(1);
  const Draft draft(out);
  std::vector<Cells> waiting;
  int64_t first = 0;
  const int64_t filled_cells = file.write_filled(draft, copies, [&] {
    if (waiting.empty()) {
      const at::Tensor rows = file.data.rows.slice(first, first + (kRowsAtOnce - 1) / copies + 1);
      waiting = file.codec.cells_of(
          checked::complete(*model, rows, options, key.fork(2 * first)),
          options.draws() ? std::optional(key.fork(2 * first + 1)) : std::nullopt);
      std::ranges::reverse(waiting);
      first += rows.size(0);
    }
    Cells next = std::move(waiting.back());
    waiting.pop_back();
    return next;
  });
  draft.commit();
  return {file.data.rows.size() * copies, filled_cells, file.data.report};
}

}  // namespace

Completed complete_file(const DBM& model, const std::filesystem::path& data,
                        const std::filesystem::path& out, const ReadOptions& reading,
                        const CompleteOptions& options,
                        const std::optional<at::Generator>& generator) {
  Side side = given_side(model);
  side.range.gaps = true;
  const int64_t copies = options.draws().value_or(1);
  TORCH_CHECK(copies >= 1, "complete: expected at least 1 draw, got ", copies);
  if (!model->options.schema().types.empty()) {
    return complete_typed(model, *read_typed_file(data, side.reading(reading)), out, options,
                          RandomKey::from(generator));
  }
  const Table table = read_table(data, side.reading(reading), Reading::WithText);
  Completed done{table.data.rows.size() * copies, 0, table.data.report};
  const Fill fill = [&](const at::Tensor& rows) {
    done.filled_cells += rows.isnan().sum().item<int64_t>() * copies;
    return checked::complete(*model, rows, options, RandomKey::from(generator)).cpu();
  };
  if (extension_of(out) == ".png") {
    write_image_grid(as_shades(*model, fill(table.data.rows.tensor())), out,
                     model->options.image_shape());
  } else {
    write_filled(table, out, copies, fill);
  }
  return done;
}

}  // namespace bndbm
