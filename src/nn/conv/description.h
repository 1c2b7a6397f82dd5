// The options of convolutional models as files hold them.
#pragma once

#include <bndbm/nn/conv.h>

#include "src/storage/stored.h"

namespace bndbm {

Json describe(const ConvDBMImpl& model);
Json describe(const ConvClassifierImpl& model);
ConvOptions conv_options(const ParsedJson& description);

}  // namespace bndbm
