// A service that counts words on four shards. It reads lines from standard input, reports a word as soon as it has
// been seen three times, and lists the commonest words when the input ends.

#include <cleave/cleave.hpp>
#include <iostream>
#include <string>

constexpr const char* word_counts = R"(
  input lines { text: str }
  let seen = lines | explode word in words(lower(text)) | select { word }
  output thrice = seen | number earlier by word | where earlier == 2 | select { word, n = earlier + 1 }
  output commonest = seen | group by word { n = count() } | sort n desc, word | take 3
)";

void print(std::string_view output, const cleave::Row& row) {
  std::cout << output << ": " << row["word"].as_text() << ' ' << row["n"].as_integer() << '\n' << std::flush;
}

int main() {
  try {
    cleave::Job job(cleave::Program::from_text(word_counts), {.shards = 4}, print);
    for (std::string line; std::getline(std::cin, line);) {
      try {
        job.push("lines", {line});
      } catch (const cleave::BadRow& refusal) {
        std::cerr << refusal.what() << '\n';
      }
    }
    job.finish();
  } catch (const cleave::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
