#include "planner/ir/error.hpp"
#include "runtime/io/format.hpp"
#include "runtime/io/formats/parquet/encoder.hpp"

namespace cleave::io {
namespace {

class ParquetFormat final : public FileFormat {
 public:
  ParquetFormat()
      : FileFormat({.names = {"parquet"},
                    .extensions = {"parquet"},
                    .part_extensions = {".parquet"},
                    .noun = "Parquet file",
                    .sink_options = {"level"}}) {}

  void check_fields(const Address& /*address*/, const std::vector<ir::Field>& /*fields*/) const override {}
  void check_source(const Address& /*address*/, std::string_view /*path*/) const override { refuse_reading(); }
  void split(SplitWriter& /*file*/) const override { refuse_reading(); }
  [[nodiscard]] std::unique_ptr<Decoder> decoder(const Layout& /*layout*/) const override { refuse_reading(); }
  [[nodiscard]] bool recognises(std::string_view /*start*/) const override { return false; }
  void survey(schema::SurveyedFile& /*file*/) const override { refuse_reading(); }

  [[nodiscard]] std::unique_ptr<Encoder> encoder(const Address& address,
                                                 const std::vector<ir::Field>& fields) const override {
    return parquet::make_encoder(address, fields);
  }

 private:
  [[noreturn]] static void refuse_reading() { throw RunError("error: Parquet can only be written"); }
};

}  // namespace

std::vector<const Format*> parquet_formats() { return {new ParquetFormat}; }

}  // namespace cleave::io
