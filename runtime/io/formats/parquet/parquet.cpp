#include "runtime/io/format.hpp"
#include "runtime/io/formats/parquet/decoder.hpp"
#include "runtime/io/formats/parquet/encoder.hpp"
#include "runtime/io/formats/parquet/metadata.hpp"
#include "runtime/io/formats/parquet/sample.hpp"
#include "runtime/io/formats/parquet/splitting.hpp"
#include "runtime/io/formats/parquet/survey.hpp"
#include "runtime/io/sampling.hpp"

namespace cleave::io {
namespace {

class ParquetFormat final : public FileFormat, public SelfDescribing {
 public:
  ParquetFormat()
      : FileFormat({.names = {"parquet"},
                    .extensions = {"parquet", "pq", "parq", "parquet/"},  // The last is a folder of parts.
                    .part_extensions = {".parquet"},
                    .noun = "Parquet file",
                    .sink_options = {"level"}}) {}

  void check_fields(const Address& /*address*/, const std::vector<ir::Field>& /*fields*/) const override {}
  void check_source(const Address& /*address*/, std::string_view /*path*/) const override {}
  void split(SplitWriter& file) const override { parquet::split_row_groups(file, name()); }
  [[nodiscard]] std::unique_ptr<Decoder> decoder(const Layout& layout) const override {
    return parquet::make_decoder(layout);
  }
  [[nodiscard]] bool recognises(std::string_view start) const override { return start.starts_with(parquet::magic); }
  void survey(schema::SurveyedFile& file) const override { parquet::survey_columns(file, name()); }

  [[nodiscard]] std::unique_ptr<ir::InputSample> sample(const SourceRequest& request, const std::string& path,
                                                        OpenFile file, std::size_t rows) const override {
    return parquet::sample_footer(request, path, std::move(file), rows);
  }

  [[nodiscard]] std::unique_ptr<Encoder> encoder(const Address& address,
                                                 const std::vector<ir::Field>& fields) const override {
    return parquet::make_encoder(address, fields);
  }
};

}  // namespace

std::vector<const Format*> parquet_formats() { return {new ParquetFormat}; }

}  // namespace cleave::io
