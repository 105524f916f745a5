#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// A Parquet file's footer and page headers, as far as they are used here, described for thrift.hpp. An enum that was
// read from a file may have any value.
namespace cleave::io::parquet {

/// A file starts and ends with it.
inline constexpr std::string_view magic = "PAR1";
/// In its place, if the footer is encrypted.
inline constexpr std::string_view encrypted_magic = "PARE";

enum class Physical : std::int32_t { Boolean, Int32, Int64, Int96, Float, Double, ByteArray, FixedLenByteArray };

/// What old writers have in place of a LogicalType, and others beside it.
enum class Converted : std::int32_t {
  Utf8,
  Map,
  MapKeyValue,
  List,
  Enum,
  Decimal,
  Date,
  TimeMillis,
  TimeMicros,
  TimestampMillis,
  TimestampMicros,
  Uint8,
  Uint16,
  Uint32,
  Uint64,
  Int8,
  Int16,
  Int32,
  Int64,
  Json,
  Bson,
  Interval
};

enum class Repetition : std::int32_t { Required, Optional, Repeated };

enum class Encoding : std::int32_t {
  Plain = 0,
  PlainDictionary = 2,
  Rle,
  BitPacked,
  DeltaBinaryPacked,
  DeltaLengthByteArray,
  DeltaByteArray,
  RleDictionary,
  ByteStreamSplit
};

enum class Codec : std::int32_t { Uncompressed, Snappy, Gzip, Lzo, Brotli, Lz4, Zstd, Lz4Raw };

enum class PageType : std::int32_t { Data, Index, Dictionary, DataV2 };

/// A member of a union that says all by being there.
struct Empty {
  static void fields(auto& /*self*/, auto /*visit*/) {}
};

/// Bounds are spelt as PLAIN values, but a byte array has no length before it.
struct Statistics {
  std::optional<std::string> max{};  ///< Of old writers, which compared all values as signed.
  std::optional<std::string> min{};
  std::optional<std::int64_t> null_count{};
  std::optional<std::string> max_value{};  ///< In the order that the file's `column_orders` give.
  std::optional<std::string> min_value{};
  std::optional<bool> is_max_value_exact{};
  std::optional<bool> is_min_value_exact{};
  std::optional<std::int64_t> nan_count{};

  static void fields(auto& self, auto visit) {
    visit(1, "max", self.max);
    visit(2, "min", self.min);
    visit(3, "null_count", self.null_count);
    visit(5, "max_value", self.max_value);
    visit(6, "min_value", self.min_value);
    visit(7, "is_max_value_exact", self.is_max_value_exact);
    visit(8, "is_min_value_exact", self.is_min_value_exact);
    visit(9, "nan_count", self.nan_count);
  }
};

struct DecimalType {
  std::int32_t scale = 0;
  std::int32_t precision = 0;

  static void fields(auto& self, auto visit) {
    visit(1, "scale", self.scale);
    visit(2, "precision", self.precision);
  }
};

/// A union.
struct TimeUnit {
  std::optional<Empty> millis{};
  std::optional<Empty> micros{};
  std::optional<Empty> nanos{};

  static void fields(auto& self, auto visit) {
    visit(1, "millis", self.millis);
    visit(2, "micros", self.micros);
    visit(3, "nanos", self.nanos);
  }
};

/// Of a timestamp, or of a time of day.
struct TimeType {
  bool is_adjusted_to_utc = false;
  TimeUnit unit{};

  static void fields(auto& self, auto visit) {
    visit(1, "is_adjusted_to_utc", self.is_adjusted_to_utc);
    visit(2, "unit", self.unit);
  }
};

struct IntType {
  std::int8_t bit_width = 0;
  bool is_signed = false;

  static void fields(auto& self, auto visit) {
    visit(1, "bit_width", self.bit_width);
    visit(2, "is_signed", self.is_signed);
  }
};

/// A union. No member is set for a type that is not known here.
struct LogicalType {
  std::optional<Empty> string{};
  std::optional<Empty> map{};
  std::optional<Empty> list{};
  std::optional<Empty> enumeration{};
  std::optional<DecimalType> decimal{};
  std::optional<Empty> date{};
  std::optional<TimeType> time{};
  std::optional<TimeType> timestamp{};
  std::optional<IntType> integer{};
  std::optional<Empty> always_null{};
  std::optional<Empty> json{};
  std::optional<Empty> bson{};
  std::optional<Empty> uuid{};
  std::optional<Empty> float16{};

  static void fields(auto& self, auto visit) {
    visit(1, "string", self.string);
    visit(2, "map", self.map);
    visit(3, "list", self.list);
    visit(4, "enumeration", self.enumeration);
    visit(5, "decimal", self.decimal);
    visit(6, "date", self.date);
    visit(7, "time", self.time);
    visit(8, "timestamp", self.timestamp);
    visit(10, "integer", self.integer);
    visit(11, "always_null", self.always_null);
    visit(12, "json", self.json);
    visit(13, "bson", self.bson);
    visit(14, "uuid", self.uuid);
    visit(15, "float16", self.float16);
  }
};

/// A node of the schema, which is listed depth first. A leaf has a `type`, and a group has children.
struct SchemaElement {
  std::optional<Physical> type{};
  std::optional<std::int32_t> type_length{};
  std::optional<Repetition> repetition_type{};
  std::string name{};
  std::optional<std::int32_t> num_children{};
  std::optional<Converted> converted_type{};
  std::optional<std::int32_t> scale{};
  std::optional<std::int32_t> precision{};
  std::optional<LogicalType> logical_type{};
  std::optional<std::int32_t> duration_per_second{};  ///< Not of the format, but of layouts: see arrow_schema.hpp.

  static void fields(auto& self, auto visit) {
    visit(1, "type", self.type);
    visit(2, "type_length", self.type_length);
    visit(3, "repetition_type", self.repetition_type);
    visit(4, "name", self.name);
    visit(5, "num_children", self.num_children);
    visit(6, "converted_type", self.converted_type);
    visit(7, "scale", self.scale);
    visit(8, "precision", self.precision);
    visit(10, "logical_type", self.logical_type);
    visit(63, "duration_per_second", self.duration_per_second);
  }
};

struct DataPageHeader {
  std::int32_t num_values = 0;  ///< Nulls too.
  Encoding encoding{};
  Encoding definition_level_encoding{};
  Encoding repetition_level_encoding{};

  static void fields(auto& self, auto visit) {
    visit(1, "num_values", self.num_values);
    visit(2, "encoding", self.encoding);
    visit(3, "definition_level_encoding", self.definition_level_encoding);
    visit(4, "repetition_level_encoding", self.repetition_level_encoding);
  }
};

struct DictionaryPageHeader {
  std::int32_t num_values = 0;
  Encoding encoding{};

  static void fields(auto& self, auto visit) {
    visit(1, "num_values", self.num_values);
    visit(2, "encoding", self.encoding);
  }
};

/// Its levels come first, and are never compressed.
struct DataPageHeaderV2 {
  std::int32_t num_values = 0;
  std::int32_t num_nulls = 0;
  std::int32_t num_rows = 0;
  Encoding encoding{};
  std::int32_t definition_levels_byte_length = 0;
  std::int32_t repetition_levels_byte_length = 0;
  std::optional<bool> is_compressed{};  ///< True if it is absent.

  static void fields(auto& self, auto visit) {
    visit(1, "num_values", self.num_values);
    visit(2, "num_nulls", self.num_nulls);
    visit(3, "num_rows", self.num_rows);
    visit(4, "encoding", self.encoding);
    visit(5, "definition_levels_byte_length", self.definition_levels_byte_length);
    visit(6, "repetition_levels_byte_length", self.repetition_levels_byte_length);
    visit(7, "is_compressed", self.is_compressed);
  }
};

struct PageHeader {
  PageType type{};
  std::int32_t uncompressed_page_size = 0;
  std::int32_t compressed_page_size = 0;
  std::optional<std::int32_t> crc{};  ///< The CRC-32 of the page as it is stored, without this header.
  std::optional<DataPageHeader> data_page_header{};
  std::optional<DictionaryPageHeader> dictionary_page_header{};
  std::optional<DataPageHeaderV2> data_page_header_v2{};

  static void fields(auto& self, auto visit) {
    visit(1, "type", self.type);
    visit(2, "uncompressed_page_size", self.uncompressed_page_size);
    visit(3, "compressed_page_size", self.compressed_page_size);
    visit(4, "crc", self.crc);
    visit(5, "data_page_header", self.data_page_header);
    visit(7, "dictionary_page_header", self.dictionary_page_header);
    visit(8, "data_page_header_v2", self.data_page_header_v2);
  }
};

struct KeyValue {
  std::string key{};
  std::optional<std::string> value{};

  static void fields(auto& self, auto visit) {
    visit(1, "key", self.key);
    visit(2, "value", self.value);
  }
};

struct ColumnMetaData {
  Physical type{};
  std::vector<Encoding> encodings{};
  std::vector<std::string> path_in_schema{};
  Codec codec{};
  std::int64_t num_values = 0;
  std::int64_t total_uncompressed_size = 0;  ///< With the pages' headers, like the next.
  std::int64_t total_compressed_size = 0;
  std::int64_t data_page_offset = 0;
  std::optional<std::int64_t> dictionary_page_offset{};
  std::optional<Statistics> statistics{};

  static void fields(auto& self, auto visit) {
    visit(1, "type", self.type);
    visit(2, "encodings", self.encodings);
    visit(3, "path_in_schema", self.path_in_schema);
    visit(4, "codec", self.codec);
    visit(5, "num_values", self.num_values);
    visit(6, "total_uncompressed_size", self.total_uncompressed_size);
    visit(7, "total_compressed_size", self.total_compressed_size);
    visit(9, "data_page_offset", self.data_page_offset);
    visit(11, "dictionary_page_offset", self.dictionary_page_offset);
    visit(12, "statistics", self.statistics);
  }
};

struct ColumnChunk {
  std::optional<std::string> file_path{};  ///< Set if its pages are in another file.
  std::int64_t file_offset = 0;            ///< Of no use; writers put 0.
  std::optional<ColumnMetaData> meta_data{};
  std::optional<Empty> crypto_metadata{};

  static void fields(auto& self, auto visit) {
    visit(1, "file_path", self.file_path);
    visit(2, "file_offset", self.file_offset);
    visit(3, "meta_data", self.meta_data);
    visit(8, "crypto_metadata", self.crypto_metadata);
  }
};

struct RowGroup {
  std::vector<ColumnChunk> columns{};
  std::int64_t total_byte_size = 0;
  std::int64_t num_rows = 0;
  std::optional<std::int64_t> file_offset{};
  std::optional<std::int64_t> total_compressed_size{};

  static void fields(auto& self, auto visit) {
    visit(1, "columns", self.columns);
    visit(2, "total_byte_size", self.total_byte_size);
    visit(3, "num_rows", self.num_rows);
    visit(5, "file_offset", self.file_offset);
    visit(6, "total_compressed_size", self.total_compressed_size);
  }
};

/// A union.
struct ColumnOrder {
  std::optional<Empty> type_order{};
  std::optional<Empty> ieee_754_total_order{};

  static void fields(auto& self, auto visit) {
    visit(1, "type_order", self.type_order);
    visit(2, "ieee_754_total_order", self.ieee_754_total_order);
  }
};

/// The footer. Its length in 4 bytes and the magic follow it.
struct FileMetaData {
  std::int32_t version = 0;
  std::vector<SchemaElement> schema{};
  std::int64_t num_rows = 0;
  std::vector<RowGroup> row_groups{};
  std::optional<std::vector<KeyValue>> key_value_metadata{};
  std::optional<std::string> created_by{};
  std::optional<std::vector<ColumnOrder>> column_orders{};
  std::optional<Empty> encryption_algorithm{};

  static void fields(auto& self, auto visit) {
    visit(1, "version", self.version);
    visit(2, "schema", self.schema);
    visit(3, "num_rows", self.num_rows);
    visit(4, "row_groups", self.row_groups);
    visit(5, "key_value_metadata", self.key_value_metadata);
    visit(6, "created_by", self.created_by);
    visit(7, "column_orders", self.column_orders);
    visit(8, "encryption_algorithm", self.encryption_algorithm);
  }
};

}  // namespace cleave::io::parquet
