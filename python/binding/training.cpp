#include <c10/util/overloaded.h>

#include "python/binding/settings.h"

namespace bndbm::python {
namespace {

using namespace pybind11::literals;

// Keeps a run that does not hold the GIL in touch with Python. Whatever Python raises meanwhile, as
// it does on Ctrl-C, stops the run in good order, with its checkpoint written.
class Contact {
 public:
  Contact(py::function on_progress, bool hears_epochs)
      : on_progress_(std::move(on_progress)), hears_epochs_(hears_epochs) {}

  template <typename Options>
  Options attach(Options options) {
    return options.on_progress([this](const Progress& now) { hear(now); }).should_stop([this] {
      // Trials report no progress.
      if (is_due()) {
        call([] {});
      }
      return raised_ != nullptr;
    });
  }

  void keep_journal(const AnyModel& model, const Examples& data, const JournalOptions& options) {
    if (options.log() || options.report()) {
      journal_.emplace(model, data, options);
    }
  }

  /// Runs `work` without the GIL, and then raises what Python raised.
  template <typename Work>
  void run(const Work& work) {
    without_gil(work);
    if (raised_) {
      std::rethrow_exception(raised_);
    }
  }

  void finish() const {
    if (journal_) {
      journal_->finish("Training report");
    }
  }

 private:
  // Another Python thread may keep the GIL for 5 ms, which is longer than a step.
  [[nodiscard]] bool is_due() const {
    return std::chrono::steady_clock::now() - last_ > std::chrono::milliseconds(200);
  }

  template <typename Work>
  void call(const Work& work) {
    const py::gil_scoped_acquire gil;
    try {
      if (PyErr_CheckSignals() != 0) {
        throw py::error_already_set();
      }
      work();
    } catch (const py::error_already_set&) {
      raised_ = std::current_exception();
    }
    last_ = std::chrono::steady_clock::now();
  }

  void hear(const Progress& now) {
    if (journal_) {
      (*journal_)(now);
    }
    held_out_ = now.held_out ? now.held_out : held_out_;
    const bool is_late = std::chrono::steady_clock::now() - heard_ > std::chrono::milliseconds(150);
    const bool is_news = now.step == now.steps || !now.note.empty();
    if (!raised_ && (is_late || is_news || (hears_epochs_ && now.ends_epoch))) {
      call([&] {
        on_progress_(now.note, now.ends_epoch, "epoch"_a = now.epoch, "epochs"_a = now.epochs,
                     "step"_a = now.step, "steps"_a = now.steps, "held_out"_a = held_out_,
                     "valid_accuracy"_a = now.valid_accuracy);
      });
      heard_ = last_;
    }
  }

  py::function on_progress_;
  bool hears_epochs_;
  std::optional<Journal> journal_;
  std::optional<double> held_out_;
  std::exception_ptr raised_;
  std::chrono::steady_clock::time_point last_;
  std::chrono::steady_clock::time_point heard_;
};

JournalOptions journal_options(Settings& settings,
                               const std::optional<CheckpointOptions>& checkpoint) {
  JournalOptions options;
  settings.read("log", options.log()).read("report", options.report()).finish();
  for (const auto& path : {options.log(), options.report()}) {
    if (path) {
      check_output(*path, {});
    }
  }
  return options.resumes(checkpoint && checkpoint->resume() &&
                         std::filesystem::exists(checkpoint->path()));
}

py::dict plain_verdict(const Verdict& verdict) {
  return py::dict(
      "training_rows"_a = verdict.training_rows, "held_out_rows"_a = verdict.held_out_rows,
      "log_likelihood"_a = verdict.log_likelihood, "independent"_a = verdict.independent,
      "epochs"_a = verdict.epochs, "best_epoch"_a = verdict.best_epoch,
      "setbacks"_a = verdict.setbacks, "learning_rate"_a = verdict.learning_rate,
      "weight_decay"_a = verdict.weight_decay, "l1"_a = verdict.l1,
      "dead_units"_a = verdict.dead_units, "duplicate_units"_a = verdict.duplicate_units,
      "advice"_a = verdict.advice);
}

void fit_any(const AnyModel& model, const Examples& data, const TrainOptions& options,
             const Generator& generator) {
  const Rows& outputs = data.outputs.rows;
  std::visit(c10::overloaded(
                 [&](const DBM& one) { Trainer(one, options, generator).fit(outputs); },
                 [&](const ConvDBM& one) { fit(one, data.outputs.images, options, generator); },
                 [&](const SBN& one) { fit(one, data.inputs.rows, outputs, options, generator); },
                 [&](const GaussianNetwork& one) {
                   fit(one, data.inputs.rows, outputs, options, generator);
                 },
                 [](const auto&) { TORCH_CHECK(false, "a classifier needs labels"); }),
             model);
}

// With a `budget`, it first puts a machine whose layers it has chosen by trials in `model`. `make`
// runs the function that draws its weights.
std::optional<py::dict> train(Model& model, const Examples& data, const Examples* valid,
                              std::optional<double> budget, const py::function& make,
                              const py::dict& given, Contact& contact, const Generator& generator) {
  Settings settings(given);
  std::optional<Verdict> verdict;
  TrainOptions options =
      contact.attach(with_settings(train_options_for(data.outputs), model.any, settings))
          .on_verdict([&](const Verdict& found) { verdict = found; });
  JournalOptions journal = journal_options(settings, options.checkpoint());
  if (valid != nullptr) {
    journal.valid(*valid);
    options.valid(valid->outputs.rows).valid_inputs(valid->inputs.rows);
  }
  if (budget) {
    const at::Device device = model.module().parameters()[0].device();
    const auto search = SearchOptions().budget(*budget).device(device).chooses_sampler(
        !given.contains("negative_phase") && !given.contains("gibbs_steps"));
    Choice choice{model.as<DBM>()->options, options};
    contact.run([&] {
      choice = choose_layers(choice.model, data.outputs.rows, options, search, generator);
    });
    make(py::cpp_function([&] { model.any = DBM(choice.model); }));
    model.module().to(device);
    options = choice.training;
  }
  contact.run([&] {
    contact.keep_journal(model.any, data, journal);
    fit_any(model.any, data, options, generator);
  });
  contact.finish();
  return verdict ? std::optional(plain_verdict(*verdict)) : std::nullopt;
}

py::dict tune(const Model& model, const Dataset& data, const std::vector<std::string>& labels,
              const py::dict& given, Contact& contact, const Generator& generator) {
  Settings settings(given);
  const FinetuneOptions options = contact.attach(with_settings(FinetuneOptions(), settings));
  contact.keep_journal(model.any, {}, journal_options(settings, options.checkpoint()));
  FinetuneResult found;
  contact.run([&] {
    const at::Tensor numbers = class_numbers(labels, classes_in(model.any));
    const auto* conv = std::get_if<ConvClassifier>(&model.any);
    found = conv != nullptr
                ? finetune(*conv, data.images, numbers, options, generator)
                : finetune(model.as<Classifier>(), data.rows, numbers, options, generator);
  });
  contact.finish();
  return py::dict("epochs"_a = found.epochs, "best_epoch"_a = found.best_epoch,
                  "held_out_rows"_a = found.valid_rows.numel(),
                  "unlabelled_rows"_a = found.unlabelled_rows,
                  "valid_accuracy"_a = found.valid_accuracy,
                  "valid_recalls"_a = found.valid_recalls, "class_offsets"_a = found.class_offsets);
}

}  // namespace

void bind_training(py::module_& module) {
  py::class_<Contact>(module, "Contact").def(py::init<py::function, bool>());
  module.def("train", train).def("finetune", tune);
}

}  // namespace bndbm::python
