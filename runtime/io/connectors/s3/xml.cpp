#include "runtime/io/connectors/s3/xml.hpp"

#include <expat.h>

#include <algorithm>
#include <climits>
#include <memory>

#include "planner/ir/shared_library.hpp"
#include "runtime/columns/value_text.hpp"

namespace cleave::io::s3 {
namespace {

struct Expat {
  SharedLibrary library{"libexpat.so.1", "libexpat1"};
  CLEAVE_LOADED(XML_ParserCreate);
  CLEAVE_LOADED(XML_ParserFree);
  CLEAVE_LOADED(XML_SetUserData);
  CLEAVE_LOADED(XML_SetElementHandler);
  CLEAVE_LOADED(XML_SetCharacterDataHandler);
  CLEAVE_LOADED(XML_SetStartDoctypeDeclHandler);
  CLEAVE_LOADED(XML_Parse);
  CLEAVE_LOADED(XML_StopParser);
};

const Expat& expat() {
  static const Expat loaded;
  return loaded;
}

struct TreeBuilder {
  static constexpr std::size_t max_depth = 16;

  /// No exception may pass through expat. `step` gives false to refuse the document.
  static void take(void* context, const auto& step) noexcept {
    auto& builder = *static_cast<TreeBuilder*>(context);
    if (builder.refused) return;
    try {
      builder.refused = !step(builder.open);
    } catch (const std::bad_alloc&) {
      builder.refused = true;
    }
    if (builder.refused) expat().XML_StopParser(builder.parser, XML_FALSE);
  }

  static void start(void* context, const char* name, const char** /*attributes*/) {
    take(context, [&](std::vector<Element>& open) {
      open.push_back({name});
      return open.size() <= max_depth;
    });
  }

  static void end(void* context, const char* /*name*/) {
    take(context, [](std::vector<Element>& open) {
      open[open.size() - 2].children.push_back(std::move(open.back()));
      open.pop_back();
      return true;
    });
  }

  static void add_text(void* context, const char* text, int size) {
    take(context, [&](std::vector<Element>& open) {
      open.back().text.append(text, size);
      return true;
    });
  }

  static void refuse_type(void* context, const char* /*name*/, const char* /*system*/, const char* /*public*/,
                          int /*internal*/) {
    take(context, [](std::vector<Element>& /*open*/) { return false; });
  }

  XML_Parser parser;
  std::vector<Element> open = std::vector<Element>(1);  ///< The first stands for the document.
  bool refused = false;
};

}  // namespace

std::string Element::text_of(std::string_view child) const {
  const auto found = std::ranges::find(children, child, &Element::name);
  return found == children.end() ? "" : found->text;
}

std::optional<Element> parse_xml(std::string_view text) {
  text = columns::trim_blanks(text);
  if (text.empty() || text.size() > INT_MAX) return {};
  const std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> parser(expat().XML_ParserCreate(nullptr),
                                                                            expat().XML_ParserFree);
  if (!parser) throw std::bad_alloc();
  TreeBuilder builder{parser.get()};
  expat().XML_SetUserData(parser.get(), &builder);
  expat().XML_SetElementHandler(parser.get(), TreeBuilder::start, TreeBuilder::end);
  expat().XML_SetCharacterDataHandler(parser.get(), TreeBuilder::add_text);
  expat().XML_SetStartDoctypeDeclHandler(parser.get(), TreeBuilder::refuse_type);
  const XML_Status status = expat().XML_Parse(parser.get(), text.data(), static_cast<int>(text.size()), XML_TRUE);
  if (status != XML_STATUS_OK || builder.refused) return {};
  return std::move(builder.open.front().children.at(0));
}

std::string escape_xml(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    if (letter == '&' || letter == '<' || letter == '>') {
      escaped += "&#" + std::to_string(letter) + ";";
    } else {
      escaped += letter;
    }
  }
  return escaped;
}

}  // namespace cleave::io::s3
