#include "api/tables/frame.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "api/library_internals.hpp"
#include "api/tables/own_arrays.hpp"
#include "runtime/io/formats/arrow/matching.hpp"

namespace cleave {
namespace {

/// Other copies of the frame, which a run may be reading, stay as they are.
void add_column(std::shared_ptr<Frame::State>& state, io::arrow::Column column) {
  if (!state) throw BadCall("error: this frame has been moved from");
  if (state->unnamed) throw BadCall("error: a frame that is one array has no named columns; start with an empty one");
  if (const auto& known = state->columns; !known.empty() && known[0].rows() != column.rows()) {
    throw BadCall(fmt::format("error: column `{}` has the length {}, and column `{}` has {}; give each the same",
                              column.name, column.rows(), known[0].name, known[0].rows()));
  }
  if (state.use_count() > 1) state = std::make_shared<Frame::State>(*state);
  state->columns.push_back(std::move(column));
}

}  // namespace

io::arrow::Column api::as_column(std::string name, TypedChunks data) {
  return {std::move(name), std::move(data.type), std::make_shared<const io::arrow::Chunks>(std::move(data.chunks))};
}

std::vector<io::arrow::Column> Frame::State::columns_for(const ir::Input& input) const {
  return unnamed ? api::columns_for(input.name, *unnamed, input.fields) : columns;
}

Frame::Frame() : state_(std::make_shared<State>()) {}

Frame::Frame(ArrowArrayStream* stream) : Frame() {
  const io::arrow::Column rows = api::as_column("", api::import_stream(stream));
  if (rows.type.form != io::arrow::Form::Struct) {
    throw BadCall("error: the Arrow stream has one column and no table; give it as a column with a name");
  }
  for (std::size_t place = 0; place < rows.type.children.size(); ++place) {
    state_->columns.push_back({rows.type.children[place].name, rows.type.member(place), rows.chunks});
  }
}

Frame::Frame(Tensor tensor) : Frame() { state_->unnamed = api::checked_tensor("the array", std::move(tensor)); }

void Frame::add(std::string name, ArrowArrayStream* chunks) {
  add_column(state_, api::as_column(std::move(name), api::import_stream(chunks)));
}

void Frame::add(std::string name, ArrowSchema* schema, ArrowArray* array) {
  add_column(state_, api::as_column(std::move(name), api::import_array(schema, array)));
}

void Frame::add(std::string name, Tensor tensor) {
  add_column(state_, api::as_column(name, api::array_of(name, tensor)));
}

void Frame::add(std::string name, std::vector<Value> values) {
  add_column(state_, api::as_column(name, api::array_of(name, values)));
}

std::vector<std::size_t> Frame::needed_columns(const Program& program, const std::string& input,
                                               const std::vector<std::string>& names) {
  const std::vector<ir::Input>& inputs = Internals::of(program).graph.inputs;
  const auto found = std::ranges::find(inputs, input, &ir::Input::name);
  return io::arrow::matched_names(names, found != inputs.end() ? found->fields : std::vector<ir::Field>());
}

}  // namespace cleave
