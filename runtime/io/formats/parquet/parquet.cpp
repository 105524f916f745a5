#include "runtime/io/format.hpp"

namespace cleave::io {

std::vector<const Format*> parquet_formats() { return {}; }

}  // namespace cleave::io
