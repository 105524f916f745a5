#pragma once

#include <gtest/gtest.h>

#include "tests/io/workbench.hpp"

namespace cleave::io {

/// Runs each test in an empty folder.
class InFolder : public testing::Test, public Workbench {};

}  // namespace cleave::io
