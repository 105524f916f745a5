#pragma once

#include <string>
#include <vector>

#include "runtime/io/schema/survey.hpp"

namespace cleave::schema {

/// For each cell of a header, a name that a program can write and that matches this cell alone, or else an empty one.
std::vector<std::string> field_names(const std::vector<std::string>& header, const Naming& naming);

/// As for FileFormat::survey. A file that is no table is surveyed as lines.
void survey_csv(SurveyedFile& file);

}  // namespace cleave::schema
