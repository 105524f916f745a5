#pragma once

#include <gtest/gtest.h>

#include <string>
#include <string_view>

#include "tests/jobs/job.hpp"

// Tables of cases for parameterised tests.
namespace cleave::tests {

/// The part of a program that differs between the cases of a table.
struct PipelineCase {
  const char* name;
  const char* pipeline;
  const char* error = "";  ///< A part of the reference's, if that fails.
};

/// Names each test after the `name` of its case.
struct CaseName {
  template <class Case>
  std::string operator()(const testing::TestParamInfo<Case>& info) const {
    return info.param.name;
  }
};

inline testing::AssertionResult ends_as_expected(const PipelineCase& expected, const Outcome& outcome) {
  const std::string_view error = expected.error;
  if (outcome.error.empty() == error.empty() && outcome.error.find(error) != std::string::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "the error is `" << outcome.error << "`, and the case has `" << error << "`";
}

}  // namespace cleave::tests
