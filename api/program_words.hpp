#pragma once

#include "runtime/checkpoint/store.hpp"

namespace cleave::api {

/// Adds the tokens of a checked program and of its imports, in the order of their places.
checkpoint::Options with_words(checkpoint::Options options, const ir::SourceText& source);

}  // namespace cleave::api
