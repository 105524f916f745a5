#include "runtime/io/formats/json/keys.hpp"

#include <algorithm>
#include <array>
#include <boost/unordered/unordered_flat_map.hpp>
#include <string>

#include "runtime/io/address.hpp"

namespace cleave::io {

/// The names that are looked for in the objects at one path.
class Members::Level {
 public:
  /// What is left of a field's name at this level.
  struct Wanted {
    std::string_view name;
    std::size_t field;
  };

  explicit Level(const std::vector<Wanted>& wanted) {
    for (const auto& [name, field] : wanted) {
      for (std::size_t dot = name.find('.'); dot != std::string_view::npos; dot = name.find('.', dot + 1)) {
        add(name.substr(0, dot)).within.push_back({name.substr(dot + 1), field});
      }
      add(name).field = field;
    }
    for (std::size_t index = 0; index < names_.size(); ++index) {
      if (!names_[index].within.empty()) prefixes_.push_back(index);
    }
  }

  std::vector<JsonMember> members;  ///< Of the object in hand.

  /// `loose` says that a key on the way here was spelled otherwise.
  void find(bool loose, bool always_loose, std::span<Found> found) {
    if (!has_same_keys() || always_loose != always_loose_) match(always_loose);
    for (const std::size_t prefix : prefixes_) {
      Name& name = names_[prefix];
      for (const Way way : {Loose, Exact}) {
        if (!leads_to_object(name, way)) continue;
        if (!name.levels[way]) name.levels[way] = std::make_unique<Level>(name.within);
        split_json_object(members[name.indices[way]].value, name.levels[way]->members);
        name.levels[way]->find(loose || way == Loose, always_loose, found);
      }
    }
    for (const Name& name : names_) {
      if (!name.field) continue;
      Found& values = found[*name.field];
      if (name.indices[Loose] != nowhere) values.loose = members[name.indices[Loose]].value;
      if (name.indices[Exact] != nowhere) (loose ? values.loose : values.exact) = members[name.indices[Exact]].value;
    }
  }

  void list_free_values(std::vector<std::string_view>& values) const {
    std::vector<bool> on_path(members.size());
    for (const std::size_t prefix : prefixes_) {
      const Name& name = names_[prefix];
      for (const Way way : {Loose, Exact}) {
        if (name.indices[way] != nowhere) on_path[name.indices[way]] = true;
        if (leads_to_object(name, way)) name.levels[way]->list_free_values(values);
      }
    }
    for (std::size_t index = 0; index < members.size(); ++index) {
      if (!on_path[index]) values.push_back(members[index].value);
    }
  }

 private:
  enum Way : std::uint8_t { Exact, Loose };
  static constexpr std::size_t nowhere = SIZE_MAX;

  struct Name {
    std::string_view text;
    std::optional<std::size_t> field{};
    std::vector<Wanted> within{};                    ///< Of the object that it may lead to.
    std::array<std::size_t, 2> indices{};            ///< Of its members, by Way.
    std::array<std::unique_ptr<Level>, 2> levels{};  ///< Made when they are first needed.
  };

  Name& add(std::string_view text) {
    const auto [entry, fresh] = exact_.emplace(text, names_.size());
    if (fresh) {
      loose_[fold(text, " _")].push_back(names_.size());
      names_.push_back({text});
    }
    return names_[entry->second];
  }

  [[nodiscard]] bool leads_to_object(const Name& name, Way way) const {
    return name.indices[way] != nowhere && members[name.indices[way]].value.starts_with('{');
  }

  /// As the object before, which mostly is so. Remembers these for the next.
  bool has_same_keys() {
    bool same = keys_.size() == members.size();
    if (!same) keys_.resize(members.size());
    for (std::size_t index = 0; index < members.size(); ++index) {
      if (keys_[index] == members[index].key) continue;
      keys_[index] = members[index].key;
      same = false;
    }
    return same;
  }

  void match(bool always_loose) {
    always_loose_ = always_loose;
    for (Name& name : names_) name.indices = {nowhere, nowhere};
    others_.clear();
    for (std::size_t index = 0; index < members.size(); ++index) {
      if (const auto name = exact_.find(key_at(index)); name != exact_.end()) {
        names_[name->second].indices[Exact] = index;
      } else {
        others_.push_back(index);
      }
    }
    const auto is_found = [](const Name& name) { return name.indices[Exact] != nowhere; };
    if (!always_loose && std::ranges::all_of(names_, is_found)) return;
    for (const std::size_t at : others_) {
      const std::string_view key = key_at(at);
      const auto alike = loose_.find(fold(key, " _"));
      if (key.empty() || alike == loose_.end()) continue;
      for (const std::size_t index : alike->second) {
        // As a header's names are matched, but a leading `_` counts, since databases add keys such as `_id`.
        Name& name = names_[index];
        if (!name.text.empty() && (key.front() | ' ') == (name.text.front() | ' ')) name.indices[Loose] = at;
      }
    }
  }

  /// Valid until the next call. A key with an unknown escape stays as it is.
  std::string_view key_at(std::size_t at) {
    std::string_view key = members[at].key;
    if (std::ranges::count(key, '\\') != 0) decode_json_string(key, decoded_);
    return key;
  }

  std::vector<Name> names_;
  std::vector<std::size_t> prefixes_;  ///< The names that have more within.
  boost::unordered_flat_map<std::string_view, std::size_t> exact_;
  boost::unordered_flat_map<std::string, std::vector<std::size_t>> loose_;
  std::vector<std::string> keys_;
  std::optional<bool> always_loose_;  ///< As it was when the names were matched.
  std::vector<std::size_t> others_;
  std::string decoded_;
};

Members::Members(const std::vector<ir::Field>& fields) : found_(fields.size()) {
  std::vector<Level::Wanted> wanted;
  wanted.reserve(fields.size());
  for (const ir::Field& field : fields) wanted.push_back({field.name, wanted.size()});
  top_ = std::make_unique<Level>(wanted);
}

Members::~Members() = default;

std::optional<std::string> Members::open(std::string_view row, bool always_loose) {
  if (auto reason = split_json_row(row, top_->members)) return reason;
  std::ranges::fill(found_, Found{});
  top_->find(false, always_loose, found_);
  return {};
}

std::span<const JsonMember> Members::top() const { return top_->members; }

std::vector<std::string_view> Members::free_values() const {
  std::vector<std::string_view> values;
  top_->list_free_values(values);
  std::ranges::sort(values, {}, [](std::string_view value) { return value.data(); });
  return values;
}

}  // namespace cleave::io
