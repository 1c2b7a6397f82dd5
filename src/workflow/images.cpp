// A convolutional model for some pictures, and pictures for such a model.
#include "src/workflow/images.h"

#include <bndbm/workflow/defaults.h>
#include <fmt/format.h>

#include "src/nn/conv/intake.h"
#include "src/storage/file.h"

namespace bndbm {

const ConvDBMImpl* conv_body(const AnyModel& model) {
  if (const auto* classifier = std::get_if<ConvClassifier>(&model)) {
    return (*classifier)->body.get();
  }
  const auto* machine = std::get_if<ConvDBM>(&model);
  return machine != nullptr ? machine->get() : nullptr;
}

ConvOptions conv_options_for(const Dataset& data, int64_t patch,
                             const std::vector<int64_t>& filters) {
  // Beyond that, small filters see only texture, and cost more.
  constexpr int64_t kMostPixels = 64 * 64;
  TORCH_CHECK(data.images.size() > 0, "expected the data of read_images");
  const at::Tensor& shapes = data.images.shapes();
  const auto median = shapes.slice(1, 1).prod(1).median().item<int64_t>();
  ConvOptions options(shapes.select(1, 0).max().item<int64_t>(), patch);
  return options.filters(filters.empty() ? options.filters() : filters)
      .pixels(std::max(std::min(median, kMostPixels), patch * patch))
      .schema(data.schema);
}

void note_conversions(const ConvOptions& model, Dataset& data) {
  const auto shapes = data.images.shapes().accessor<const int64_t, 2>();
  int64_t resized = 0;
  int64_t greyed = 0;
  for (int64_t number = 0; number < shapes.size(0); ++number) {
    const conv::Shape shape{shapes[number][1], shapes[number][2]};
    about_file(data.report.file, [&] { conv::check_channels(model, shapes[number][0]); });
    resized += conv::fitted_shape(model, shape) != shape ? 1 : 0;
    greyed += shapes[number][0] > model.channels() ? 1 : 0;
  }
  if (resized > 0) {
    data.report.warnings.push_back(fmt::format(
        "{0} of its {1} pictures are resized to the model's area of about {2:.0f} x {2:.0f} pixels",
        resized, shapes.size(0), std::sqrt(model.pixels())));
  }
  if (greyed > 0) {
    data.report.warnings.push_back(fmt::format(
        "{} of its {} pictures are made grey, as the model's are", greyed, shapes.size(0)));
  }
}

}  // namespace bndbm
