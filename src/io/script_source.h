// The TorchScript methods of a saved model, over its tensors by their names, in built-in ops only.
#pragma once

#include <bndbm/io/model.h>

#include <string>

namespace bndbm {

std::string script_source(const DBMImpl& model);
std::string script_source(const ClassifierImpl& model);
std::string script_source(const SBNImpl& model);
std::string script_source(const GaussianNetworkImpl& model);
std::string script_source(const ConvDBMImpl& model);
std::string script_source(const ConvClassifierImpl& model);

/// `_input(v)`, which checks rows in the range and converts them to the type of the tensor `like`.
std::string input_method(int64_t width, Binarize binarize, const std::string& like,
                         ValueRange range = {});

}  // namespace bndbm
