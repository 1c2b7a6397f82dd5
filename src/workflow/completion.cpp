#include <bndbm/workflow/outputs.h>

#include "src/io/data/writer.h"
#include "src/nn/checked.h"
#include "src/nn/input.h"
#include "src/workflow/sides.h"

namespace bndbm {

Completed complete_file(const DBM& model, const std::filesystem::path& data,
                        const std::filesystem::path& out, const ReadOptions& reading,
                        const CompleteOptions& options,
                        const std::optional<at::Generator>& generator) {
  Side side = sides_of(model).second;
  side.range.gaps = true;
  const Dataset table = read_side(data, reading, side);
  Completed done{table.rows.size()};
  const auto filled = [&](const at::Tensor& rows) {
    done.filled_cells += rows.isnan().sum().item<int64_t>();
    return checked::complete(*model, rows, options, RandomKey::from(generator)).cpu();
  };
  if (extension_of(out) == ".png") {
    write_image_grid(filled(table.rows.tensor()), out, model->options.image_shape());
    return done;
  }
  Cells header = table.columns;
  std::vector<c10::ArrayRef<std::string>> text;
  for (const auto& [name, cells] : {std::pair(reading.label_column().value_or(""), &table.labels),
                                    {table.index_name, &table.row_names}}) {
    if (!cells->empty()) {
      header.insert(header.begin(), name);
      text.insert(text.begin(), *cells);
    }
  }
  const at::Tensor order =
      at::tensor(column_order(table.columns, model->options.columns())).argsort();
  TableWriter writer(out, table.rows.size(), header);
  for_each_slice(table.rows, kRowsWrittenAtOnce, [&](const at::Tensor& rows, int64_t first) {
    const at::Tensor given = table.rows.stored().narrow(0, first, rows.size(0));
    const at::Tensor values = reading.scale()
                                  ? at::where(rows.isnan(), filled(rows) * *reading.scale(), given)
                                  : filled(rows);
    writer.append(
        order.numel() > 0 ? values.index_select(1, order) : values,
        c10::fmap(text, [&](c10::ArrayRef<std::string> cells) { return cells.slice(first); }));
  });
  writer.commit();
  return done;
}

}  // namespace bndbm
