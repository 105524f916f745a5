#include <random>

#include "tests/runtime/io/reading.hpp"

namespace cleave::io {
namespace {

class Cells : public Reading {
 protected:
  /// The rows of a text and a value, without the reasons for the bad ones.
  std::string values(const std::string& text, Scalar type, const std::string& option = "") {
    save("f", text);
    std::istringstream lines(read("f?header=no&bad=skip" + option, {pair[0], {"v", {type}}}));
    std::string kept;
    for (std::string line; std::getline(lines, line);) kept += line.substr(0, line.find('!')) + "\n";
    return kept;
  }
};

/// Leading blanks send a cell to the general reader.
TEST_F(Cells, QuickReadersAgreeWithTheGeneralOnes) {
  const std::pair<Scalar, std::string> seeds[] = {{Scalar::F64, "-123.45678"},
                                                  {Scalar::F64, "-12.3456"},
                                                  {Scalar::F32, "9876.543"},
                                                  {Scalar::I32, "-2147483648"},
                                                  {Scalar::I64, "123456789012345678"},
                                                  {Scalar::I64, "-9876543210987654"},
                                                  {Scalar::I32, "21474836479"},
                                                  {Scalar::Time, "2024-02-29T23:59:50.1234567891"},
                                                  {Scalar::Time, "2024-02-29T23:59:50+13:45"},
                                                  {Scalar::Time, "2024-02-29 00:09:50.12-08:00"}};
  std::mt19937 random(2);
  for (const auto& [scalar, seed] : seeds) {
    std::string bare;
    std::string padded;
    for (int row = 0; row < 5000; ++row) {
      std::string cell = seed.substr(0, row % 4 == 0 ? seed.size() : 1 + random() % seed.size());
      if (row % 3 == 0) cell[random() % cell.size()] = "0123456789.-:Z/e"[random() % 16];
      bare += "k," + cell + "\n";
      padded += "k,  " + cell + "\n";
    }
    const std::string quick = values(bare, scalar);
    EXPECT_NE(quick.find(" k,"), std::string::npos);
    EXPECT_TRUE(quick == values(padded, scalar)) << seed;
  }
}

TEST_F(Cells, CountsFrom1970AreReadAsTheGeneralReaderDoes) {
  const std::string counts[] = {"0",
                                "-1",
                                "999999999",
                                "1000000000",
                                "4294967295",
                                "4294967296",
                                "1735718340000",
                                "253402300799",
                                "253402300800",
                                "253402300799999",
                                "253402300800000",
                                "-62167219200",
                                "-62167219201",
                                "-62167219200000",
                                "-62167219200001",
                                "9999999999999999",
                                "1.5",
                                "2001-01-31"};
  std::string bare;
  std::string padded;
  for (const std::string& count : counts) {
    for (int before = 0; before < 9; ++before) {
      for (int row = 0; row <= before; ++row) {
        bare += "k," + (row == before ? count : "7") + "\n";
        padded += "k,  " + (row == before ? count : "7") + "\n";
      }
    }
  }
  for (const std::string option : {"&time=unix", "&time=unix_ms"}) {
    const std::string quick = values(bare, Scalar::Time, option);
    EXPECT_NE(quick.find("9999-12-31T23:59:59"), std::string::npos);
    EXPECT_TRUE(quick == values(padded, Scalar::Time, option)) << option;
  }
}

}  // namespace
}  // namespace cleave::io
