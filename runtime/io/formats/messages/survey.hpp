#pragma once

#include <string>

#include "runtime/io/schema/survey.hpp"

namespace cleave::schema {

/// As `survey_files`, of the first 16 MiB of the messages that a broker has at the address.
Survey survey_messages(const std::string& address, Naming naming);

}  // namespace cleave::schema
