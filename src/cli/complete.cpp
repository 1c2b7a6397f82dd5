#include "src/cli/inputs.h"
#include "src/io/data/writer.h"

namespace bndbm::cli {
namespace {

const Names<Completion> kCompletionNames{{"gibbs", Completion::Gibbs},
                                         {"mean-field", Completion::MeanField}};

class Complete : public Command {
 public:
  void declare(Arguments& arguments) override {
    arguments.required("MODEL", model_, "A saved Boltzmann machine");
    arguments.required("DATA", data_, "Rows with empty cells or NaN");
    arguments.output(out_, {".npy", ".csv", ".png"},
                     "Where to write the rows with their gaps filled");
    arguments.choice("--method", options_.method(), kCompletionNames,
                     "How the probabilities are found");
    arguments.number("--steps", options_.steps(), 1, 1e7, "Default: 300 sweeps or 30 passes");
    arguments.binarize(binarize_);
    arguments.reading(reading_);
  }

  Json run(at::Device device) override {
    check_output(out_, {model_, data_});
    const DBM model = load_dbm(model_, device, binarize_);
    const Dataset data =
        read_rows(data_, reading_, schema_of(model->options, ValueRange().with_gaps()));
    if (extension_of(out_) == ".png") {
      write_image_grid(filled(model, data.rows.tensor()), out_, model->options.image_shape());
    } else {
      write_table(model, data);
    }
    return {{"out", out_}, {"rows", data.rows.size()}, {"filled_cells", gaps_}};
  }

 private:
  at::Tensor filled(const DBM& model, const at::Tensor& rows) {
    gaps_ += rows.isnan().sum().item<int64_t>();
    return complete(model, rows, options_).cpu();
  }

  // The table keeps its scale, its order of columns, its index and its labels.
  void write_table(const DBM& model, const Dataset& data) {
    Cells header = data.columns;
    std::vector<c10::ArrayRef<std::string>> text;
    for (const auto& [name, cells] : {std::pair(reading_.label_column().value_or(""), &data.labels),
                                      {data.index_name, &data.row_names}}) {
      if (!cells->empty()) {
        header.insert(header.begin(), name);
        text.insert(text.begin(), *cells);
      }
    }
    const at::Tensor order =
        at::tensor(column_order(data.columns, model->options.columns())).argsort();
    TableWriter writer(out_, data.rows.size(), header);
    for_each_slice(data.rows, kRowsAtATime, [&](const at::Tensor& rows, int64_t first) {
      const at::Tensor given = data.rows.stored().narrow(0, first, rows.size(0));
      const at::Tensor values =
          reading_.scale() ? at::where(rows.isnan(), filled(model, rows) * *reading_.scale(), given)
                           : filled(model, rows);
      writer.append(
          order.numel() > 0 ? values.index_select(1, order) : values,
          c10::fmap(text, [&](c10::ArrayRef<std::string> cells) { return cells.slice(first); }));
    });
    writer.commit();
  }

  std::string model_;
  std::string data_;
  std::string out_;
  CompleteOptions options_;
  std::optional<Binarize> binarize_;
  ReadOptions reading_;
  int64_t gaps_ = 0;
};

}  // namespace

std::unique_ptr<Command> complete_command() { return std::make_unique<Complete>(); }

}  // namespace bndbm::cli
