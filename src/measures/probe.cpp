#include <bndbm/measures/probe.h>
#include <bndbm/nn/classes.h>

#include "src/measures/probe_classes.h"
#include "src/storage/text.h"
#include "src/training/logistic.h"
#include "torch_ops/guards.h"

namespace bndbm {
namespace {

void check_labelled(const char* name, const at::Tensor& features, const at::Tensor& labels) {
  TORCH_CHECK(features.dim() == 2 && features.size(0) > 0 && labels.dim() == 1 &&
                  labels.size(0) == features.size(0),
              "probe: expected ", name, " features [rows, n] and labels [rows], got ",
              features.sizes(), " and ", labels.sizes());
  TORCH_CHECK(!labels.is_floating_point() &&
                  ((labels >= 0) | (labels.to(at::kLong) == kMissing)).all().item<bool>() &&
                  labels.max().item<int64_t>() >= 0,
              "probe: expected ", name, " labels that are whole numbers from 0");
}

}  // namespace

ProbeClasses::ProbeClasses(const std::vector<std::string>& train_labels,
                           const std::vector<std::string>& test_labels) {
  std::vector<std::string> classes = classes_of(train_labels);
  count = std::ssize(classes);
  TORCH_CHECK(count >= 2, "the training labels have only one class; a probe needs two or more");
  const NameIndex trained(classes);
  const std::vector<std::string> tested = classes_of(test_labels);
  std::ranges::copy_if(tested, std::back_inserter(classes),
                       [&](const std::string& name) { return !trained.find(name); });
  TORCH_CHECK(classes.size() < count + tested.size(), "no test label, such as '", classes.back(),
              "', is among the training labels, such as '", classes.front(), "'; spell them alike");
  train = class_numbers(train_labels, classes);
  test = class_numbers(test_labels, classes);
}

double probe(const at::Tensor& train, const at::Tensor& train_labels, const at::Tensor& test,
             const at::Tensor& test_labels) {
  check_labelled("training", train, train_labels);
  check_labelled("test", test, test_labels);
  TORCH_CHECK(test.size(1) == train.size(1), "probe: expected ", train.size(1),
              " test features, got ", test.size(1));
  const PlainMath plain_math;
  if (train_labels.min().item<int64_t>() < 0 || test_labels.min().item<int64_t>() < 0) {
    return probe(train.index({train_labels >= 0}), train_labels.index({train_labels >= 0}),
                 test.index({test_labels >= 0}), test_labels.index({test_labels >= 0}));
  }
  const at::Tensor center = train.mean(0, false, at::kFloat);
  const Logistic model(train - center, train_labels.to(train.device(), at::kLong),
                       train_labels.max().item<int64_t>() + 1);
  const at::Tensor guesses = logits_of(model.fit(), test - center).argmax(1);
  return 100 * guesses.cpu().eq(test_labels.cpu()).mean(at::kDouble).item<double>();
}

}  // namespace bndbm
