// examples/sensors.clv as one thread of C++ written for nothing else: `sensors INPUT OUTPUT`.
//
// It trusts its input: no quotes, names of at most 16 bytes, times of 20 bytes, which it copies unread, and values in
// plain decimals. It works in blocks of rows, so that a sensor's slot and history are fetched before they are needed.
// Its sums add in the language's order, so it finds the same alerts with the same scores.

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <string_view>
#include <vector>

namespace {

constexpr int history_length = 32;
constexpr double threshold = 6.0;
constexpr std::size_t time_bytes = 20;
constexpr std::size_t block_rows = 256;
constexpr std::size_t rows_ahead = 8;

using Name = std::array<std::uint64_t, 2>;
using History = std::array<double, history_length>;

struct Sensor {
  History history{};
  std::int64_t seen = 0;
};

struct Reading {
  std::string_view line;
  Name name{};
  double value = 0;
  std::uint32_t sensor = 0;
};

/// Numbers the names from 1, by open addressing.
class Names {
 public:
  void prefetch(const Name& name) const { __builtin_prefetch(&slots_[home(name)]); }

  std::uint32_t number(const Name& name) {
    if (2 * std::size_t{count_} >= slots_.size()) grow();
    Slot& slot = find(name);
    if (slot.number == 0) slot = {name, ++count_};
    return slot.number;
  }

 private:
  struct Slot {
    Name name{};
    std::uint32_t number = 0;
  };

  [[nodiscard]] std::size_t home(const Name& name) const {
    constexpr std::uint64_t odd = 0x9E3779B97F4A7C15;
    const auto product = static_cast<unsigned __int128>(name[0] ^ odd) * (name[1] ^ ~odd);
    return (static_cast<std::uint64_t>(product ^ product >> 64) * odd >> 32) & (slots_.size() - 1);
  }

  Slot& find(const Name& name) {
    for (std::size_t at = home(name);; at = (at + 1) & (slots_.size() - 1)) {
      Slot& slot = slots_[at];
      if ((slot.name[0] == name[0] && slot.name[1] == name[1]) || slot.number == 0) return slot;
    }
  }

  void grow() {
    std::vector<Slot> old(2 * slots_.size());
    old.swap(slots_);
    for (const Slot& slot : old) {
      if (slot.number != 0) find(slot.name) = slot;
    }
  }

  std::vector<Slot> slots_{1024};
  std::uint32_t count_ = 0;
};

using Four = double __attribute__((vector_size(4 * sizeof(double))));

/// Adds up `terms(values, offsets)`, which is given four of the history and their distances from its middle.
double sum(const History& history, auto terms) {
  std::array<Four, 2> lanes{};
  for (int at = 0; at < history_length; at += 4) {
    Four values;
    std::memcpy(&values, &history[at], sizeof values);
    lanes[at / 4 % 2] += terms(values, Four{0, 1, 2, 3} + (at - (history_length - 1) / 2.0));
  }
  const Four pairs = lanes[0] + lanes[1];
  return (pairs[0] + pairs[2]) + (pairs[1] + pairs[3]);
}

double surprise(const History& history, double value) {
  constexpr double squared_offsets = history_length * (history_length * history_length - 1) / 12.0;
  const double level = sum(history, [](Four values, Four) { return values; }) / history_length;
  const double slope =
      sum(history, [&](Four values, Four offsets) { return offsets * (values - level); }) / squared_offsets;
  const double squares = sum(history, [&](Four values, Four offsets) {
    const Four residuals = values - level - slope * offsets;
    return residuals * residuals;
  });
  return std::abs(value - level - slope * ((history_length + 1) / 2.0)) / (std::sqrt(squares / history_length) + 0.001);
}

/// Returns where the next line starts.
const char* parse(const char* line, const char* end, Reading& reading) {
  const char* at = static_cast<const char*>(std::memchr(line, ',', end - line));
  unsigned __int128 name = 0;
  std::memcpy(&name, line, sizeof name);
  name <<= 8 * (sizeof name - (at - line));
  reading.name = {static_cast<std::uint64_t>(name), static_cast<std::uint64_t>(name >> 64)};
  at += time_bytes + 2;
  double divisor = *at == '-' ? -1 : 1;
  if (*at == '-') ++at;
  std::int64_t digits = 0;
  for (; *at >= '0'; ++at) digits = digits * 10 + (*at - '0');
  if (*at == '.') {
    for (++at; *at >= '0'; ++at, divisor *= 10) digits = digits * 10 + (*at - '0');
  }
  reading.value = static_cast<double>(digits) / divisor;
  reading.line = {line, at};
  return at + 1;
}

void observe(Sensor& sensor, const Reading& reading, std::ostream& out) {
  History& history = sensor.history;
  if (sensor.seen == 0) history.fill(reading.value);
  if (++sensor.seen > history_length) {
    if (const double score = surprise(history, reading.value); score > threshold) {
      std::array<char, 32> digits{};
      const char* const end = std::to_chars(digits.begin(), digits.end(), score).ptr;
      out << reading.line << ',' << std::string_view(digits.data(), end) << '\n';
    }
  }
  std::memmove(history.data(), history.data() + 1, sizeof history - sizeof(double));
  history.back() = reading.value;
}

void watch(std::string_view text, std::ostream& out) {
  Names names;
  std::vector<Sensor> sensors(1);
  std::array<Reading, block_rows> block;
  const char* const end = text.data() + text.size();
  out << "sensor,ts,value,z\n";
  for (const char* at = text.data() + text.find('\n') + 1; at < end;) {
    std::size_t rows = 0;
    for (; rows < block.size() && at < end; ++rows) {
      at = parse(at, end, block[rows]);
      names.prefetch(block[rows].name);
    }
    for (std::size_t row = 0; row < rows; ++row) {
      block[row].sensor = names.number(block[row].name);
      if (block[row].sensor == sensors.size()) sensors.emplace_back();
    }
    for (std::size_t row = 0; row < rows; ++row) {
      if (row + rows_ahead < rows) {
        const char* const next = reinterpret_cast<const char*>(&sensors[block[row + rows_ahead].sensor]);
        for (std::size_t line = 0; line < sizeof(Sensor); line += 64) __builtin_prefetch(next + line, 1);
      }
      observe(sensors[block[row].sensor], block[row], out);
    }
  }
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 3) {
    std::fputs("usage: sensors INPUT OUTPUT\n", stderr);
    return 2;
  }
  const int file = open(arguments[1], O_RDONLY);
  struct stat status{};
  void* const text = file < 0 || fstat(file, &status) != 0
                         ? MAP_FAILED
                         : mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, file, 0);
  if (text == MAP_FAILED) {
    std::perror(arguments[1]);
    return 1;
  }
  std::ofstream out(arguments[2]);
  watch({static_cast<const char*>(text), static_cast<std::size_t>(status.st_size)}, out);
  if (out.flush()) return 0;
  std::perror(arguments[2]);
  return 1;
}
