#include <fmt/core.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>

#include "support/text/file.hpp"
#include "support/text/json_text.hpp"
#include "support/text/yaml.hpp"

namespace nodetide {
namespace {

std::string documents_of(std::string_view text) {
  std::vector<std::string> documents;
  for (const Document& document : parse_yaml(text, "in.yaml")) documents.push_back(dump_json(json_of(document)));
  return join(documents, " ");
}

template <class Work>
std::string refusal_of(const Work& work) {
  try {
    work();
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

std::string repeated(std::string_view piece, std::size_t times) {
  std::string text;
  for (std::size_t done = 0; done < times; ++done) text += piece;
  return text;
}

TEST(Yaml, ReadsFilesAsPeopleSaveThem) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", ""},
      {"# only a comment\n", ""},
      {"a: 1\nb: [x]\n", R"({"a":1,"b":["x"]})"},
      {"\xEF\xBB\xBF# note\r\na: one  \r\nb: |\r\n  x\r\n  z\r\n", R"({"a":"one","b":"x\nz\n"})"},
      {std::string("\xFF\xFE"
                   "a\0:\0 \0"
                   "1\0\n\0",
                   12),
       R"({"a":1})"},
      {std::string("\xFE\xFF\0a\0:\0 \0"
                   "1\0\n",
                   12),
       R"({"a":1})"},
      {"---\n---\na: 1\n---\n# nothing\n---\nb: 2\n...\n", R"({"a":1} {"b":2})"},
      {"{\n\t\"a\":[1,2.5,null,\"\\u00e9\\/\"]\n}", R"({"a":[1,2.5,null,"é/"]})"},
      {R"({"a": "\ud83d\ude00"})", "{\"a\":\"\xF0\x9F\x98\x80\"}"},
      {"[yes, Off, ~, '1', \"true\", !!str 2, !!int '3']", R"([true,false,null,"1","true","2",3])"},
      {"[-7, +7, 0, 0x1F, 010, 0o10, 1_000, .5, 1e3]", "[-7,7,0,31,8,8,1000,0.5,1000.0]"},
      {"[100m, 1.2.3, 1:30, -.inf, -nan, +-1, 1e999]", R"(["100m","1.2.3","1:30","-.inf","-nan","+-1","1e999"])"},
      {"10: a\non: b\n", R"({"10":"a","on":"b"})"},
      {"a: &x {k: 1}\nb: *x\n", R"({"a":{"k":1},"b":{"k":1}})"},
      {"- &a {k: 1, m: 1}\n- &b {m: 2, o: 2}\n- {k: 3, <<: [*a, *b]}\n",
       R"([{"k":1,"m":1},{"m":2,"o":2},{"k":3,"m":1,"o":2}])"},
      {"a: |+\n  x\n\n  ", R"({"a":"x\n\n"})"},
      {"a: |\n  x", R"({"a":"x"})"},
      {"a:\n", R"({"a":null})"},
      {"a: |\n", R"({"a":""})"},
      {"'<<': 1", R"({"<<":1})"},
  };
  for (const auto& [text, expected] : cases) {
    SCOPED_TRACE(text);
    EXPECT_NO_THROW(EXPECT_EQ(documents_of(text), expected));
  }
}

TEST(Yaml, KnowsTheLineOfEachValue) {
  const auto documents = parse_yaml("x: 1\n---\n# note\na:\n  - 1\n  - b/c~: 2\n    d:\n      e: 3\n", "in.yaml");
  ASSERT_EQ(documents.size(), 2U);
  const Document& list = documents[1]["a"];
  EXPECT_EQ(list.line, 4);
  EXPECT_EQ(list.children.at(0).line, 5);
  EXPECT_EQ(list.children.at(1)["b/c~"].line, 6);
  EXPECT_EQ(list.children.at(1)["d"]["e"].line, 8);
}

TEST(Yaml, RefusesBadInputWithItsLineAndCause) {
  std::string bomb = "a0: &a0 [x, x]\n";
  for (int level = 1; level < 12; ++level) {
    const std::string name = "a" + std::to_string(level);
    bomb += fmt::format("{0}: &{0} [{1}x]\n", name, repeated(fmt::format("*a{}, ", level - 1), 50));
  }
  const std::string deep = repeated("[", 40) + repeated("]", 40);
  const std::vector<std::pair<std::string, std::string>> cases{
      {"a: 1\nb: 2\na: 3\n", "in.yaml, line 3: the key \"a\" appears twice"},
      {"a: 1\nb: [1, 2\n", "in.yaml, line 3: end of sequence"},
      {"a: 1\nb: \"open\nc: 2\n", "EOF in scalar"},
      {"a: 'open\r\n\r\n  ", "EOF in scalar"},
      {"a: 'open ", "EOF in scalar"},
      {"a: *nowhere", "line 1: the referenced anchor"},
      {"a: &x [*x]", "inside its own anchor"},
      {"a: {<<: 1}", "only mappings can be merged"},
      {"[a]: 1", "a key must be"},
      {",", "unexpected character"},
      {bomb, "aliases expand to more than"},
      {"a: &x " + repeated("x", 100'000) + "\nb: [" + repeated("*x,", 1000) + "]", "aliases expand to more than"},
      {repeated("-\n", most_document_values), "too many values"},
      {repeated("- ", 65) + "x", "nested more than 64"},
      {repeated("[", 1'000'000), "nested more than 64"},
      {"a: &x " + deep + "\nb: " + repeated("[", 40) + "*x" + repeated("]", 40), "line 2: nested more than 64"},
      {std::string(largest_yaml_bytes + 1, ' '), "in.yaml is larger than the limit of 16 MiB"},
  };
  for (const auto& entry : cases) {
    const std::string refusal = refusal_of([&] { parse_yaml(entry.first, "in.yaml"); });
    EXPECT_NE(refusal.find(entry.second), std::string::npos) << entry.first.substr(0, 60) << " gave " << refusal;
  }
}

TEST(File, ReadsBytesUpToItsLimitAndNamesWhatItCannotRead) {
  const std::string path = testing::TempDir() + "nodetide-file-" + std::to_string(getpid());
  const std::string bytes = repeated(std::string_view("a\0\r\n", 4), 10'000);
  std::ofstream(path, std::ios::binary) << bytes;
  EXPECT_EQ(read_file(path, bytes.size()), bytes);
  EXPECT_TRUE(refusal_of([&] { read_file(path, bytes.size() - 1); }).starts_with(path + " is larger than"));
  ASSERT_EQ(std::remove(path.c_str()), 0);
  EXPECT_EQ(refusal_of([&] { read_file(path); }), "cannot read " + path + ": No such file or directory");
  EXPECT_EQ(refusal_of([] { read_file("/"); }), "cannot read /: Is a directory");
  EXPECT_TRUE(refusal_of([] { read_file("/dev/zero"); }).starts_with("/dev/zero is larger than"));
}

TEST(JsonText, KeepsAnyTextInsideItsQuotes) {
  EXPECT_EQ(json_quote("a\"\\\n\x01"), R"("a\"\\\n\u0001")");
  EXPECT_EQ(json_quote("\xFF"), "\"\xEF\xBF\xBD\"");
}

}  // namespace
}  // namespace nodetide
