#include <bndbm/workflow/outputs.h>

#include "src/io/data/table.h"
#include "src/io/data/writer.h"
#include "src/nn/checked.h"
#include "src/nn/input.h"
#include "src/workflow/sides.h"

namespace bndbm {

namespace {

using Fill = std::function<at::Tensor(const at::Tensor&)>;

// Every column goes back to its place, and every given value keeps the file's scale.
void write_filled(const Table& table, const std::filesystem::path& out, const Fill& fill) {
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

  TableWriter writer(out, data.rows.size(), header, spellings);
  for_each_slice(data.rows, kRowsWrittenAtOnce, [&](const at::Tensor& rows, int64_t first) {
    const at::Tensor given = data.rows.stored().narrow(0, first, rows.size(0));
    TextColumns text;
    for (const auto& [place, cells] : table.text) {
      text[place] = c10::ArrayRef(cells).slice(first);
    }
    writer.append(at::where(rows.isnan(), fill(rows) * data.scale, given).index_select(1, order),
                  text);
  });
  writer.commit();
}

}  // namespace

Completed complete_file(const DBM& model, const std::filesystem::path& data,
                        const std::filesystem::path& out, const ReadOptions& reading,
                        const CompleteOptions& options,
                        const std::optional<at::Generator>& generator) {
  Side side = given_side(model);
  side.range.gaps = true;
  const Table table = read_table(data, side.reading(reading), /*keep_text=*/true);
  Completed done{table.data.rows.size(), 0, table.data.report};
  const Fill fill = [&](const at::Tensor& rows) {
    done.filled_cells += rows.isnan().sum().item<int64_t>();
    return checked::complete(*model, rows, options, RandomKey::from(generator)).cpu();
  };
  if (extension_of(out) == ".png") {
    write_image_grid(fill(table.data.rows.tensor()), out, model->options.image_shape());
  } else {
    write_filled(table, out, fill);
  }
  return done;
}

}  // namespace bndbm
