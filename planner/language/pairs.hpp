#pragma once

#include "planner/language/streams.hpp"

// The operators with a second input. Each function adds the nodes of that input and of the operator, and gives the
// last.
namespace cleave::language {

graph::NodeId check_pair(Streams streams, graph::NodeId left, const syntax::Name& keyword, const syntax::Join& written);
graph::NodeId check_pair(Streams streams, graph::NodeId left, const syntax::Name& keyword,
                         const syntax::Without& written);
graph::NodeId check_pair(Streams streams, graph::NodeId left, const syntax::Name& keyword,
                         const syntax::Lookup& written);
graph::NodeId check_pair(Streams streams, graph::NodeId left, const syntax::Name& keyword,
                         const syntax::Union& written);

}  // namespace cleave::language
