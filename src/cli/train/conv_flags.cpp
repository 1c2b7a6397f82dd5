#include "src/cli/train/conv_flags.h"

namespace bndbm::cli {

void ConvFlags::declare(Arguments& arguments) {
  arguments.number("--patch", patch_, 2, 32,
                   "Learn filters of this side, such as 6, that slide over pictures of any size");
  arguments.number("--pool", model_.pool(), 1, 32, "Each filter gives a grid of N x N features");
  arguments.number(
      "--side", side_, 2, 512,
      "Resize pictures to the area of such a square (default: their median, up to 64)");
  arguments.number("--activity", model_.activity(), 1e-4, 0.9,
                   "The share of the time that a unit is on (default: falls as filters are added)");
  arguments.flag("--mirror", model_.mirror(), kMirrorHelp);
}

void ConvFlags::check_usage(const Arguments& arguments, bool searches) {
  require_usage(!searches, "--layers auto does not apply to a convolutional model");
  for (const std::string name : {"--binarize",      "--tuning",
                                 "--validation",    "--valid",
                                 "--types",         "--ignore",
                                 "--recipe",        "--normalize",
                                 "--gamma",         "--beta",
                                 "--weight-std",    "--chains",
                                 "--gibbs-steps",   "--l1",
                                 "--adam",          "--momentum",
                                 "--orthogonalize", "--negative-phase",
                                 "--temperatures",  "--pretrain-epochs",
                                 "--narrow"}) {
    require_usage(!arguments.has(name), name + " does not apply to a convolutional model");
  }
}

std::pair<ConvDBM, Dataset> ConvFlags::start(const std::optional<AnyModel>& saved,
                                             const std::string& path, const ReadOptions& reading,
                                             const std::vector<int64_t>& filters,
                                             std::optional<int64_t> passes) const {
  if (saved) {
    return {std::get<ConvDBM>(*saved), read_inputs(*saved, path, reading)};
  }
  Dataset data = read_images(path, reading);
  const ConvDBM model = as_usage([&] {
    ConvOptions options = conv_options_for(data, patch_.value(), filters);
    return ConvDBM(options.pool(model_.pool())
                       .mirror(model_.mirror())
                       .activity(model_.activity())
                       .pixels(side_ ? *side_ * *side_ : options.pixels())
                       .mean_field_steps(passes.value_or(options.mean_field_steps())));
  });
  note_conversions(model->options, data);
  return {model, std::move(data)};
}

}  // namespace bndbm::cli
