#include "planner/codegen/functions/zones.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "planner/calendar/zone_database.hpp"
#include "planner/codegen/body.hpp"
#include "planner/ir/folding.hpp"

// An identifier is a prefix and then the zone's name, with `_` and two hexadecimal digits for each byte that C does not
// allow. A program's own text cannot pass for one, since `text_literal` escapes underscores.
namespace cleave::codegen {
namespace {

constexpr std::string_view calendar_functions =
#include "planner/codegen/functions/calendar.h.inc"
    ;

constexpr std::string_view table_prefix = "cl_zone_table_";
constexpr std::string_view rules_prefix = "cl_zone_rules_";
constexpr std::string_view identifier_letters = "_ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";

std::string name_of_zone(const ir::Expr& zone) { return ir::constant_as<std::string>(zone).value(); }

std::string zone_identifier(std::string_view prefix, std::string_view name) {
  std::string identifier(prefix);
  for (const char letter : name) {
    const bool is_kept = identifier_letters.find(letter, 1) != std::string_view::npos;
    identifier += is_kept ? std::string(1, letter) : fmt::format("_{:02x}", letter);
  }
  return identifier;
}

std::set<std::string> zones_named_in(std::string_view code, std::string_view prefix) {
  std::set<std::string> names;
  for (std::size_t at = code.find(prefix); at != std::string_view::npos; at = code.find(prefix, at)) {
    std::string name;
    at += prefix.size();
    for (const std::size_t end = code.find_first_not_of(identifier_letters, at); at < end;) {
      const bool is_escape = code[at] == '_';
      name += is_escape ? static_cast<char>(std::stoi(std::string(code.substr(at + 1, 2)), nullptr, 16)) : code[at];
      at += is_escape ? 3 : 1;
    }
    names.insert(name);
  }
  return names;
}

std::string declare_zone_table(const std::string& name) {
  const calendar::Zone::Table& table = calendar::zone_named(name).table();
  return fmt::format(R"(static const cl_zone {} = {{{}, {}, {:d}, {},
  (const unsigned short[]){{{}}},
  (const cl_i64[]){{{}}},
  (const cl_i64[]){{{}}},
  (const cl_i32[]){{{}}}}};
)",
                     zone_identifier(table_prefix, name), table.begin, table.end, table.repeats,
                     calendar::Zone::Table::bucket_shift, fmt::join(table.buckets, ","), fmt::join(table.ends, ","),
                     fmt::join(table.local_ends, ","), fmt::join(table.offsets, ","));
}

}  // namespace

std::string zone_table(const ir::Expr& zone) {
  const std::string name = name_of_zone(zone);
  return name == "UTC" ? "0" : "&" + zone_identifier(table_prefix, name);
}

std::string zone_rules(const ir::Expr& zone) { return zone_identifier(rules_prefix, name_of_zone(zone)); }

std::string declare_calendar(std::string_view code) {
  std::string declarations;
  for (const std::string_view use : {"cl_local(", "cl_add_days(", "cl_add_months("}) {
    if (code.find(use) != std::string_view::npos) declarations = calendar_functions;
  }
  for (const std::string& name : zones_named_in(code, table_prefix)) declarations += declare_zone_table(name);
  for (const std::string& name : zones_named_in(code, rules_prefix)) {
    declarations += fmt::format("static const cl_text {} = {};\n", zone_identifier(rules_prefix, name),
                                text_literal(calendar::zone_named(name).rules()));
  }
  return declarations;
}

}  // namespace cleave::codegen
