#pragma once

#include <string_view>

#include "runtime/io/schema/survey.hpp"

namespace cleave::io::parquet {

/// For `cleave schema`. It reads a column's pages only where its type and statistics leave a doubt.
void survey_columns(schema::SurveyedFile& file, std::string_view format);

}  // namespace cleave::io::parquet
