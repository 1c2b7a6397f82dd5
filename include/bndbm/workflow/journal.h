#pragma once

#include <bndbm/workflow/inputs.h>

#include <memory>

namespace bndbm {

struct JournalOptions {
  /// Held-out examples, which are measured beside the training ones.
  TORCH_ARG(std::optional<Examples>, valid);
  /// A file that gets one JSON object for each epoch, as it ends.
  TORCH_ARG(std::optional<std::filesystem::path>, log);
  /// Keeps the log's lines up to the place where a resumed run goes on.
  TORCH_ARG(bool, resumes) = false;
  /// An HTML page of the curves and pictures.
  TORCH_ARG(std::optional<std::filesystem::path>, report);
  /// A folder for a Boltzmann machine's samples, filters and reconstructions.
  TORCH_ARG(std::optional<std::filesystem::path>, pictures);
};

/// Measures a model after each epoch, without changing its run. docs/measures.md lists the
/// measures.
///
///     Journal journal(model, data, JournalOptions().report("report.html"));
///     Trainer(model, TrainOptions().on_progress(std::ref(journal))).fit(data.outputs.rows);
///     journal.finish("My model");
class BNDBM_API Journal {
 public:
  /// Throws if pictures are asked for and cannot be made. A classifier needs no `data`.
  Journal(AnyModel model, Examples data, JournalOptions options);
  ~Journal();

  void operator()(const Progress& progress);

  /// The last epoch's measures of held-out rows by name, the most telling first.
  [[nodiscard]] std::vector<std::pair<std::string, double>> held_out() const;

  /// Writes the pictures and the report, which also lists the `settings`, a JSON object.
  void finish(const std::string& title, const std::string& settings = "{}") const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace bndbm
