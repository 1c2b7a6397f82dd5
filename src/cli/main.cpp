#include <ATen/Parallel.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <torch/cuda.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <thread>

#include "src/cli/train/world.h"

namespace bndbm::cli {
namespace {

constexpr int kFailed = 1;
constexpr int kBadUsage = 2;

struct Shared {
  int64_t seed = 0;
  std::optional<int64_t> threads;
  std::optional<std::string> device;
  bool json = false;
  bool alone = false;
};

at::Device parse_device(const std::string& name) {
  try {
    if (const at::Device device(name); device.is_cpu() || device.is_cuda()) {
      return device;
    }
  } catch (const c10::Error&) {  // NOLINT(bugprone-empty-catch): reported below, in plainer words.
  }
  TORCH_CHECK_VALUE(false, "--device: expected cpu, cuda or cuda:N, got ", name);
}

at::Device find_device(const std::string& name) {
  const at::Device device = parse_device(name);
  const auto gpus = static_cast<int>(device.is_cuda() ? torch::cuda::device_count() : 0);
  TORCH_CHECK(device.is_cpu() || std::max<int>(device.index(), 0) < gpus, "--device ", name,
              " needs a CUDA GPU and a build with -DBNDBM_CUDA=ON, and this program sees ", gpus,
              " GPUs; use --device cpu");
  return device.is_cpu() || device.has_index()
             ? device
             : at::Device(at::kCUDA, static_cast<c10::DeviceIndex>(local_rank() % gpus));
}

std::string plain(const Json& value) {
  if (value.is_array()) {
    return fmt::format("{}", fmt::join(c10::fmap(value, plain), ", "));
  }
  if (value.is_number_float()) {
    return fmt::format("{:.6g}", value.get<double>());
  }
  return value.is_string() ? value.get<std::string>() : value.dump();
}

// One line a value. The objects in a list are numbered from 1.
void print_lines(const Json& result, const std::string& prefix = "") {
  for (const auto& [name, value] : result.items()) {
    if (value.is_object()) {
      print_lines(value, prefix + name + ".");
    } else if (value.is_array() && !value.empty() && value[0].is_structured()) {
      for (size_t index = 0; index < value.size(); ++index) {
        const std::string item = fmt::format("{}{}.{}", prefix, name, index + 1);
        value[index].is_object() ? print_lines(value[index], item + ".")
                                 : print_lines({{item, value[index]}});
      }
    } else if (!value.empty()) {
      fmt::print("{:<28} {}\n", prefix + name, plain(value));
    }
  }
}

void add_command(CLI::App& app, Shared& shared, const std::string& name, const std::string& help,
                 const std::shared_ptr<Command>& command) {
  CLI::App& subcommand = *app.add_subcommand(name, help);
  Arguments arguments(subcommand);
  command->declare(arguments);
  // LibTorch's generator would drop the higher bits of a larger seed.
  arguments.number("--seed", shared.seed, 0, UINT32_MAX, "The same seed gives the same result");
  arguments.number("--threads", shared.threads, 1, 1024,
                   "CPU threads (default: one for each core, within a CPU quota)");
  arguments.text("--device", shared.device, "cpu (default), cuda or cuda:N");
  arguments.flag("--json", shared.json, "Print the result as one JSON object");
  arguments.flag("--alone", shared.alone, "Under mpirun or srun, work without the other processes");
  subcommand.callback([&shared, command] {
    if (shared.alone) {
      ignore_launcher();
    }
    require_usage(!has_company() || command->works_as_one_job(),
                  "only train and finetune work as one job of several processes; start this "
                  "command once, or pass --alone if each has its own files");
    if (shared.threads || fair_threads() < at::get_num_threads()) {
      at::set_num_threads(static_cast<int>(shared.threads.value_or(fair_threads())));
    }
    at::manual_seed(shared.seed);
    const at::NoGradGuard no_grad;
    Json result = command->run(find_device(shared.device.value_or("cpu")));
    if (shared.json && !result.is_null()) {
      add_announced(result);
      fmt::print("{}\n", result.dump(-1, ' ', false, Json::error_handler_t::replace));
    } else if (!result.is_null()) {
      print_lines(result);
    }
  });
}

void add_commands(CLI::App& app, Shared& shared) {
  add_command(app, shared, "train", "Train a model on a table, an alignment or images",
              train_command());
  add_command(app, shared, "features", "Write a hidden layer's values for each row",
              features_command());
  add_command(app, shared, "sample", "Draw samples from a model", sample_command());
  add_command(app, shared, "complete", "Fill a file's gaps", complete_command());
  add_command(app, shared, "score", "Write each row's log-probability", score_command());
  add_command(app, shared, "couplings", "Write how strongly each two columns or places are tied",
              couplings_command());
  add_command(app, shared, "finetune", "Turn a Boltzmann machine into a classifier",
              finetune_command());
  add_command(app, shared, "predict", "Classify rows", predict_command());
  add_command(app, shared, "evaluate", "Measure likelihood, reconstruction and unit health",
              evaluate_command());
  add_command(app, shared, "probe", "Score a layer's features by logistic regression",
              probe_command());
  add_command(app, shared, "info", "Describe a saved model", info_command());
  add_command(app, shared, "convert", "Convert a model between TorchScript and safetensors",
              convert_command());
  CLI::App& bayes =
      *app.add_subcommand("bayes", "Work with a Bayesian network")->require_subcommand(1);
  add_command(bayes, shared, "query", "Find a variable's posterior", bayes_query_command());
  add_command(bayes, shared, "sample", "Draw rows of states", bayes_sample_command());
  add_command(bayes, shared, "score", "Find the log-probability of rows", bayes_score_command());
  add_command(bayes, shared, "fit", "Estimate the tables from rows", bayes_fit_command());
  add_command(bayes, shared, "independent", "Test for d-separation", bayes_independent_command());
}

int fail(std::string_view message, int status) {
  if (message.find("can't allocate memory") != std::string_view::npos ||
      message == "std::bad_alloc") {
    message = "out of memory; use fewer or smaller layers, chains or rows";
  }
  // If rank 0 has met the same error, it says so and ends the job before this wait is over.
  std::this_thread::sleep_for(std::chrono::seconds(launched_rank() > 0 ? 5 : 0));
  say(c10::str("bndbm: ", message, "\n"));
  return status;
}

int run(int argc, char** argv) {
  CLI::App app("Batch Normalized Deep Boltzmann Machines, and their directed relatives", "bndbm");
  app.set_version_flag("--version", BNDBM_VERSION);
  app.require_subcommand(0, 1);
  app.footer(
      "Data files are CSV, FASTA, NPY or IDX, gzipped or not. For a start:\n"
      "  bndbm train images.npy --out model.pt\n"
      "  bndbm features model.pt images.npy --out features.npy");
  Shared shared;
  add_commands(app, shared);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    return fail(fmt::format("{}; see --help", error.what()), kBadUsage);
  }
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    return kBadUsage;
  }
  return 0;
}

// A file would take the number of a closed stream, and get its text. Writes to these stand-ins fail
// as they would have.
void hold_standard_streams() {
  while (true) {
    if (const int descriptor = open("/dev/null", O_RDONLY);
        descriptor < 0 || descriptor > STDERR_FILENO) {
      close(descriptor);
      return;
    }
  }
}

int run_and_flush(int argc, char** argv) {
  const int status = run(argc, argv);
  const bool written = std::cout.flush() && std::fflush(stdout) == 0 && std::ferror(stdout) == 0;
  return written
             ? status
             : fail("cannot write to standard output: " + std::generic_category().message(errno),
                    kFailed);
}

}  // namespace
}  // namespace bndbm::cli

int main(int argc, char** argv) {
  using namespace bndbm::cli;
  hold_standard_streams();
  // A file that passes the size limit, or a pipe with no reader, is then a failed write.
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGPIPE, SIG_IGN);
  try {
    return run_and_flush(argc, argv);
  } catch (const c10::ValueError& error) {
    return fail(error.what_without_backtrace(), kBadUsage);
  } catch (const c10::Error& error) {
    return fail(error.what_without_backtrace(), kFailed);
  } catch (const std::exception& error) {
    return fail(error.what(), kFailed);
  }
}
