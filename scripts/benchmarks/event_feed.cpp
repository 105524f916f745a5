// Usage: event_feed SLOTS
//
// Writes the input of windows.clv as fast as it is taken: a row for each millisecond of SLOTS times 20 seconds,
// shuffled within each second. Every slot has 100 keys of its own, so a job that forgot no key would grow.

#include <array>
#include <charconv>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

namespace {

constexpr std::int64_t slot_seconds = 20;
constexpr std::int64_t slot_keys = 100;
constexpr int second_rows = 1000;
constexpr int longest_cell = 21;

char* put_cell(char* place, std::int64_t value, char separator) {
  place = std::to_chars(place, place + longest_cell - 1, value).ptr;
  *place = separator;
  return place + 1;
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 2) {
    std::fputs("usage: event_feed SLOTS\n", stderr);
    return 2;
  }
  const std::int64_t seconds = std::atoll(arguments[1]) * slot_seconds;
  std::array<char, second_rows * 3 * longest_cell> text{};
  std::fputs("ts,key,amount\n", stdout);
  for (std::int64_t second = 0; second < seconds && !std::ferror(stdout); ++second) {
    char* end = text.data();
    for (int row = 0; row < second_rows; ++row) {
      const int millisecond = row * 387 % second_rows;  // 387 and 1000 share no factor, so each comes once.
      end = put_cell(end, second * second_rows + millisecond, ',');
      end = put_cell(end, second / slot_seconds * slot_keys + millisecond % slot_keys, ',');
      end = put_cell(end, millisecond, '\n');
    }
    std::fwrite(text.data(), 1, end - text.data(), stdout);
  }
  if (std::fflush(stdout) != 0 || std::ferror(stdout)) {
    std::perror("event_feed");
    return 1;
  }
}
