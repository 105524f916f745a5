#pragma once

// What checkpoints call the enumerators that a plan holds. A name never changes.

#include <string_view>

#include "planner/plan/any_action.hpp"

namespace cleave::ir {

constexpr std::string_view stored_name(Scalar value) { return is_known(value) ? info(value).name : ""; }

constexpr std::string_view stored_name(Reducer value) {
  switch (value) {
    case Reducer::Count: return "count";
    case Reducer::CountIf: return "count_if";
    case Reducer::CountDistinct: return "count_distinct";
    case Reducer::Sum: return "sum";
    case Reducer::Mean: return "mean";
    case Reducer::Variance: return "variance";
    case Reducer::Min: return "min";
    case Reducer::Max: return "max";
    case Reducer::MinBy: return "min_by";
    case Reducer::MaxBy: return "max_by";
    case Reducer::Quantile: return "quantile";
    case Reducer::First: return "first";
    case Reducer::Last: return "last";
    case Reducer::Bins: return "bins";
    case Reducer::Deviation: return "deviation";
    case Reducer::Median: return "median";
    case Reducer::Covariance: return "covariance";
    case Reducer::Correlation: return "correlation";
    case Reducer::Concat: return "concat";
    case Reducer::SortedConcat: return "sorted_concat";
  }
  return {};
}

constexpr std::string_view stored_name(Pieces value) {
  switch (value) {
    case Pieces::Range: return "range";
    case Pieces::Array: return "array";
    case Pieces::Split: return "split";
    case Pieces::Words: return "words";
    case Pieces::Elements: return "elements";
  }
  return {};
}

constexpr std::string_view stored_name(Unmatched value) {
  switch (value) {
    case Unmatched::Fail: return "fail";
    case Unmatched::Drop: return "drop";
    case Unmatched::Flag: return "flag";
  }
  return {};
}

constexpr std::string_view stored_name(Route value) {
  switch (value) {
    case Route::Hash: return "hash";
    case Route::Replicate: return "replicate";
    case Route::Gather: return "gather";
    case Route::Any: return "any";
    case Route::Blocks: return "blocks";
  }
  return {};
}

constexpr std::string_view stored_name(Blocking value) {
  switch (value) {
    case Blocking::No: return "no";
    case Blocking::IfItEnds: return "if_it_ends";
    case Blocking::Yes: return "yes";
  }
  return {};
}

constexpr std::string_view stored_name(Holding value) {
  switch (value) {
    case Holding::No: return "no";
    case Holding::ByValue: return "by_value";
    case Holding::InOrder: return "in_order";
  }
  return {};
}

constexpr std::string_view stored_name(WatermarkStep::Kind value) {
  switch (value) {
    case WatermarkStep::Kind::Add: return "add";
    case WatermarkStep::Kind::Floor: return "floor";
    case WatermarkStep::Kind::Multiply: return "multiply";
    case WatermarkStep::Kind::Divide: return "divide";
    case WatermarkStep::Kind::StartOf: return "start_of";
  }
  return {};
}

}  // namespace cleave::ir

namespace cleave::plan {

constexpr std::string_view stored_name(Phase value) {
  switch (value) {
    case Phase::Whole: return "whole";
    case Phase::Partial: return "partial";
    case Phase::Final: return "final";
  }
  return {};
}

constexpr std::string_view stored_name(Audience value) {
  switch (value) {
    case Audience::Own: return "own";
    case Audience::Named: return "named";
    case Audience::All: return "all";
  }
  return {};
}

}  // namespace cleave::plan
