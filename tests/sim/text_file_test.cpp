#include "sim/text/text_file.hpp"

#include "sim/text/text.hpp"
#include "tests/support/built_fabric.hpp"
#include "tests/support/catch.hpp"

namespace fabricsim {
namespace {

TEST_CASE("A text file is read by lines or words, however it was saved", "[text]") {
  const std::string end = GENERATE("\n", "\r\n", "\r");
  const ScratchFile scratch("\xEF\xBB\xBF 7\t1e3 a b " + end + end + "2.5" + end + "x");
  TextFile file(scratch.path);
  const auto word = [&] { return file.next_word().value_or("none"); };
  CHECK(file.to_integer(word(), "one") == 7);
  CHECK(file.to_integer(word(), "two") == 1000);
  CHECK(file.next_line() == "a b");
  CHECK_THROWS_WITH(file.to_integer(word(), "three"),
                    says(":3: three must be a whole number, not '2.5'"));
  CHECK_THROWS_WITH(file.to_real(word(), "four"), says(":4: four must be a number"));
  CHECK(word() == "none");
  CHECK_THROWS_WITH(file.to_real("inf", "six"), says("six"));
  CHECK_THROWS_WITH(file.to_integer("-1", "seven"), says("at least 0"));
  CHECK_THROWS_WITH(TextFile(scratch.path + ".absent"), says("cannot be read"));
  CHECK_THROWS_WITH(TextFile("/"), says("a folder"));
}

TEST_CASE("The nearest word is a slip, or else a short form", "[text]") {
  const std::vector<std::string> words{"roce", "infiniband", "uec"};
  CHECK(nearest_word("RoCEv2", words) == "roce");
  CHECK(nearest_word("ib", words) == "infiniband");
  CHECK(nearest_word("uet", words) == "uec");
}

TEST_CASE("Only the start of a very long word is compared", "[text]") {
  const std::vector<std::string> words{"roce", "infiniband"};
  CHECK(nearest_word("roce" + std::string(1000, '.') + "infiniband", words) == "roce");
}

}  // namespace

}  // namespace fabricsim
