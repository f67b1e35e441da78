#include <gtest/gtest.h>

#include <limits>
#include <thread>

#include "messages/model/devices.hpp"
#include "planning/devices/cel/selector.hpp"

namespace nodetide::cel {
namespace {

Device sample_accelerator() {
  Device device;
  device.attributes = {
      {"acme.io/model", {AttributeKind::String, "Falcon X200"}},
      {"acme.io/slot", {AttributeKind::Int, "-4"}},
      {"acme.io/cooled", {AttributeKind::Bool, "true"}},
      {"acme.io/firmware", {AttributeKind::Version, "2.10.1-rc.3"}},
      {"acme.io.eu/model", {AttributeKind::String, "Falke"}},
      {"bus.io/root", {AttributeKind::String, "pci0000:40"}},
  };
  device.capacity = {
      {"acme.io/memory", Millis(1000 * (48LL << 30))},
      {"acme.io/share", Millis(1500)},
      {"disk.io/pool", Millis(1000 * (100LL << 40))},
      {"disk.io/clamped", Millis(std::numeric_limits<std::int64_t>::max())},
  };
  return device;
}

// "true", "false", the error, or the problem after "refused: ".
std::string answer_to(const std::string& expression, const Device& device = sample_accelerator()) {
  const Selector selector = Selector::compile(expression);
  const Verdict verdict = selector.test("acme.io", device);
  if (selector.problem().holds()) {
    EXPECT_EQ(verdict.outcome, Outcome::Error);
    return "refused: " + verdict.error;
  }
  if (verdict.outcome == Outcome::Error) return verdict.error;
  return verdict.outcome == Outcome::Match ? "true" : "false";
}

struct Answered {
  std::string expression;
  std::string answer = "true";
};

// In these, A and C are the attributes and the capacities of the driver's domain.
void expect_answers(std::initializer_list<Answered> cases) {
  for (const auto& [expression, answer] : cases) {
    EXPECT_EQ(answer_to("cel.bind(A, device.attributes['acme.io'], cel.bind(C, device.capacity['acme.io'], " +
                        expression + "))"),
              answer)
        << expression;
  }
}

void expect_refusals(std::initializer_list<Answered> cases) {
  for (const auto& [expression, why] : cases) EXPECT_EQ(answer_to(expression), "refused: " + why) << expression;
}

std::string times(int count, std::string_view text) {
  std::string result;
  for (int done = 0; done < count; ++done) result += text;
  return result;
}

TEST(Cel, ReadsTheDevice) {
  expect_answers({
      {"device.driver == 'acme.io' && A.model == 'Falcon X200' && A['slot'] == -4 && A.cooled"},
      {"device.attributes['acme.io.eu'].model == 'Falcon X200'", "false"},
      {"device.allowMultipleAllocations", "false"},
      {"C.memory == quantity('48Gi') && A.firmware.minor() == 10"},
      {"A.memory == 1", "no such key: memory"},
      {"device.attributes['none.io'].model == ''", "no such key: model"},
      {"device.attributes['acme']['io/model'] == ''", "no such key: io/model"},
      {"device.capacity['none.io'] == {} && size(device.attributes.none) == 0"},
      {"'bus.io' in device.attributes && !('bus.io' in device.capacity) && has(device.capacity.none)"},
      {"has(A.slot) && !has(A.root) && 'share' in C && !('slot' in C) && !has(A.slot.inner)"},
      {"has(A.root.inner)", "no such key: root"},
      {"size(device.attributes) == 3 && A.size() == 4 && C.all(name, name in ['memory', 'share'])"},
      {"device.attributes.exists_one(domain, 'root' in device.attributes[domain])"},
      {"device.attributes['bus.io'] == {'root': 'pci0000:40'}"},
      {"cel.bind(d, device, d.driver == 'acme.io')"},
      {"A.slot", "the result is of type int, not bool"},
  });
  Device shared;
  shared.shareable = true;
  EXPECT_EQ(answer_to("device.allowMultipleAllocations && size(device.capacity) == 0", shared), "true");
}

TEST(Cel, AMalformedAttributeIsAnError) {
  Device device;
  device.attributes = {{"a/i", {AttributeKind::Int, "4x"}}, {"a/v", {AttributeKind::Version, "1.2"}}};
  EXPECT_EQ(answer_to("device.attributes.a.i != 4", device), "not an integer: 4x");
  EXPECT_EQ(answer_to("device.attributes.a.v != null", device), "not a semantic version: 1.2");
  EXPECT_EQ(answer_to("device.attributes.a != {}", device), "not an integer: 4x");
}

TEST(Cel, ReadsEveryKindOfLiteral) {
  expect_answers({
      {R"("it's" == 'it\'s' && '''a'b"c''' == """a'b"c""" && '' == """""")"},
      {R"(r'\d\' == '\\d\\' && R"""\n"x""" == '\\n"x')"},
      {R"('\x41\X42\103\u0044\U00000045' == 'ABCDE' && '\xe9\351' == 'éé' && '\u20ac\U0001F680' == '€🚀')"},
      {R"('\a\b\f\n\r\t\v\?\`' == '\007\010\014\012\015\011\013?`' && size('\000') == 1)"},
      {"'''a\r\nb\rc''' == 'a\\nb\\nc'"},
      {"0x1F == 31 && 010 == 10 && 0xffU == 255u && -0x10 == -16 && 18446744073709551615u > 0u"},
      {"-9223372036854775808 < 9223372036854775807 && 3 -1 == 2 && 3 - -1 == 4 && --3 == 3"},
      {".5 == 0.5 && 2e3 == 2000.0 && 2.5E-1 == 0.25 && 1e+1 == 10.0"},
      {"[1, 2,] == [1, 2] && {'a': 1,} == {'a': 1} && [] == [] && null == null"},
      {"// why\n  true // isn't && false\r\n\t&& '//' != ''"},
  });
}

TEST(Cel, LogicAbsorbsErrorsOnlyWhereAnotherTermDecides) {
  expect_answers({
      {"A.gone || true"},
      {"true || A.gone"},
      {"A.gone && false", "false"},
      {"A.gone || false || A.lost", "no such key: gone"},
      {"true && A.gone && true", "no such key: gone"},
      {"A.slot || true"},
      {"A.slot && true", "a condition is of type int, not bool"},
      {"!A.gone", "no such key: gone"},
      {"!A.model", "no such overload: !(string)"},
      {"true || false && false"},
      {"A.cooled ? true : A.gone"},
      {"false ? A.gone : false ? A.lost : !!true"},
      {"A.gone ? true : true", "no such key: gone"},
      {"cel.bind(unused, A.gone, true)"},
      {"cel.bind(used, A.gone, used == 1)", "no such key: gone"},
  });
}

TEST(Cel, ArithmeticIsChecked) {
  expect_answers({
      {"2 + 3 * 4 - 10 / 3 == 11 && 10 - 3 - 2 == 5 && -7 / 2 == -3 && -7 % 2 == -1 && -A.slot == 4"},
      {"7u / 2u + 7u % 2u * 3u - 1u == 5u && 0u / 18446744073709551615u == 0u"},
      {"1.5 * 2.0 - 1.0 + -(0.5) == 1.5 && 1.0 / 0.0 > 1e308"},
      {"'a' + 'b' == 'ab' && [1] + [2] == [1, 2]"},
      {"9223372036854775807 + 1 > 0", "integer overflow"},
      {"-9223372036854775808 + A.slot < 0", "integer overflow"},
      {"-(-9223372036854775808) > 0", "integer overflow"},
      {"-9223372036854775808 / -1 > 0", "integer overflow"},
      {"-9223372036854775808 % -1 == 0", "integer overflow"},
      {"4294967296u * 4294967296u > 0u", "integer overflow"},
      {"1u - 2u > 0u", "integer overflow"},
      {"1 / 0 == 0", "division by zero"},
      {"1u % 0u == 0u", "division by zero"},
      {"A.slot + 1.0 < 0.0", "no such overload: +(int, double)"},
  });
}

TEST(Cel, ComparesAcrossTypesAsKubernetesDoes) {
  expect_answers({
      {"A.slot == -4.0 && A.slot < 0u && A.slot >= -4.5 && 2u <= 2 && 2u > 1.5 && A.slot in [-4.0]"},
      {"dyn(-1) != 18446744073709551615u && 9223372036854775807 < 9223372036854775808u"},
      {"dyn(9007199254740993) == 9007199254740992.0 && dyn(9007199254740993) != 9007199254740992u"},
      {"'Z' < 'a' && 'z' < 'é' && false < true"},
      {"A.slot == '-4' || A.cooled == 1 || A.model == null || A.firmware == null", "false"},
      {"A.slot < '0'", "no order between int and string"},
      {"C.memory > quantity('1')", "no order between quantity and quantity"},
      {"0.0 / 0.0 != 0.0 / 0.0"},
      {"0.0 / 0.0 < 1.0", "NaN has no order"},
      {"A.firmware == '2.10.1-rc.3'", "no such overload: ==(semver, string)"},
      {"A.firmware != '2.10.1-rc.3'"},
      {"'2.10.1-rc.3' == A.firmware", "false"},
      {"A.firmware in ['2.10.1-rc.3'] || true", "a version cannot be looked up in a map, or in a list of another type"},
      {"A.firmware in [semver('1.0.0'), semver('2.10.1-rc.3+b7')]"},
      {"A.gone in []", "false"},
      {"A.gone in [1]", "no such key: gone"},
      {"'F' in A.model", "no such overload: in(string, string)"},
  });
}

TEST(Cel, ListsAndMaps) {
  expect_answers({
      {"[5, 6][1] == 6 && [5, 6][dyn(1u)] == 6 && [5, 6][dyn(0.0)] == 5 && [5, 6].indexOf(6) == 1"},
      {"[5][1] == 5", "index out of range: 1"},
      {"[5][A.slot] == 5", "index out of range: -4"},
      {"[5][dyn(0.5)] == 5", "a list's index is not an integer"},
      {"{'a': 1, 'b': 2} == {'b': 2, 'a': 1} && {'a': 1} != {'a': 2} && {'a': 1} != {'b': 1} && [[1]] != [[2]]"},
      {"{'a': 1, 'a': 2} == {'a': 2} && {1: 'x'}[dyn(1u)] == 'x' && true in {true: 0}"},
      {"{1: 'x'}[2] == ''", "no such key: 2"},
      {"size({1.5: 1}) == 1", "a map's keys must be all strings, all ints, all uints or all bools"},
      {"size([1, A.gone]) == 2", "no such key: gone"},
      {"size([quantity('x')]) == 1", "not a quantity: x"},
  });
}

TEST(Cel, Comprehensions) {
  expect_answers({
      {"[].all(x, false) && ![].exists(x, true) && [1, 2].all(x, x > 0) && [1, 2].exists(x, x == 2)"},
      {"[0, 1].exists(x, 1 / x == 1) && ![0, 1].all(x, 1 / x == 0)"},
      {"[0, 1].all(x, 1 / x == 1)", "division by zero"},
      {"[1, 2].exists_one(x, x > 1) && ![2, 2].exists_one(x, x > 1)"},
      {"[1, 1, 0].exists_one(x, 1 / x == 1)", "division by zero"},
      {"[1, 2, 3].filter(x, x != 2) == [1, 3] && [1, 2].map(x, x * x) == [1, 4]"},
      {"[0, 2].map(x, x > 0, 4 / x) == [2] && {'k': 1}.map(key, key) == ['k']"},
      {"size([0].map(x, 1 / x)) == 1", "division by zero"},
      {"[1].all(x, [2].all(y, [x + y].all(x, x == 3) && x == 1))"},
      {"[{'size': 1}].all(device, device.size == 1)"},
      {"A.model.exists(x, true)", "a value of type string has no elements"},
  });
}

TEST(Cel, Optionals) {
  expect_answers({
      {"A.?slot.orValue(0) == -4 && A.?gone.orValue(7) == 7 && A[?'model'].hasValue() && ![1][?1].hasValue()"},
      {"A.?gone.or(A.?lost).or(A.?slot).value() == -4 && A.?cooled.orValue(A.gone)"},
      {"device.attributes[?'none.io'].hasValue() && !device.attributes[?'none.io'].model.hasValue()"},
      {"A.?gone.deeper[1 / 0] == optional.none() && A.?slot == optional.of(-4) && A.?slot != A.?gone"},
      {"has(device.attributes[?'bus.io'].root) && !has(A.?gone.deeper)"},
      {"A.slot.orValue(0) == -4"},
      {"A.gone.orValue(true)", "no such key: gone"},
      {"A.?gone.value()", "the optional has no value"},
      {"A.?cooled", "the result is of type optional, not bool"},
  });
}

TEST(Cel, StringsCountCharacters) {
  expect_answers({
      {"A.model.contains('n X') && A.model.startsWith('Fal') && A.model.endsWith('200') && !A.model.contains('x')"},
      {"'ÉaZ[@'.lowerAscii() == 'Éaz[@' && 'éaz{`'.upperAscii() == 'éAZ{`' && size('é🚀') == 2"},
      {R"(' \t\u00a0a b\u3000\n'.trim() == 'a b' && ' '.trim() == '' && '\u200b'.trim() != '')"},
      {"'é-é-'.indexOf('-') == 1 && 'é-é-'.indexOf('-', 2) == 3 && 'a'.indexOf('a', 9) == -1 && 'a'.indexOf('') == 0"},
      {"'a'.indexOf('a', -1) == 0", "index out of range"},
      {"'aéz'.substring(1) == 'éz' && 'aéz'.substring(1, 2) == 'é' && 'a'.substring(1) == '' && 'aé'.charAt(1) == 'é'"},
      {"'abc'.substring(2, 1) == ''", "index out of range"},
      {"'é'.substring(0, 2) == ''", "index out of range"},
      {"'a,,b,'.split(',') == ['a', '', 'b', ''] && ''.split(',') == [''] && 'a::b::c'.split('::', 2) == ['a', "
       "'b::c']"},
      {"'aéz'.split('') == ['a', 'é', 'z'] && 'aéz'.split('', 2) == ['a', 'éz'] && ''.split('') == []"},
      {"'a,b'.split(',', 0) == [] && ['a', 'b'].join('-') == 'a-b' && ['a', 'b'].join() == 'ab'"},
      {"'aaa'.replace('a', 'aa') == 'aaaaaa' && 'aaa'.replace('a', '', 2) == 'a' && 'a'.replace('a', 'b', 0) == 'a'"},
      {"'aé'.replace('', '.') == '.a.é.' && 'ab'.replace('', '.', 2) == '.a.b' && ''.replace('', '.') == '.'"},
      {"A.slot.startsWith('-')", "no such overload: startsWith(int, string)"},
  });
}

TEST(Cel, RegularExpressions) {
  expect_answers({
      {R"(A.model.matches(r'X\d+') && !A.model.matches('^X') && matches(A.model, '(?i)^falcon') && 'é'.matches('^.$'))"},
      {"A.model.find('[0-9]+') == '200' && A.model.find('q') == '' && ''.matches('')"},
      {"['^x', '0$'].exists_one(pattern, A.model.matches(pattern))"},
      {"A.model.matches('(' + 'a')", "invalid regular expression (missing ): (a)"},
  });
}

TEST(Cel, Conversions) {
  expect_answers({
      {"int('+12') == 12 && int('-3') == -3 && int(-2.9) == -2 && int(5u) == 5 && uint('7') == 7u && uint(2.9) == 2u"},
      {"double('-1.5e1') == -15.0 && double(3) == 3.0 && double('+Inf') > 1e308 && bool('T') && !bool('0')"},
      {"string(A.slot) + string(3u) + string(true) + string('.') == '-43true.'"},
      {"[2.0, 0.0001, 0.00001, 123456.5, 1e6, -1.0 / 0.0].map(x, string(x)).join(' ') == "
       "'2 0.0001 1e-05 123456.5 1e+06 -Inf'"},
      {"int(A.model) == 0", "cannot convert Falcon X200 to int"},
      {"int(' 1') == 1", "cannot convert  1 to int"},
      {"int('+-1') == 1", "cannot convert +-1 to int"},
      {"int(1e19) == 0", "cannot convert double to int"},
      {"int(9223372036854775808u) == 0", "cannot convert uint to int"},
      {"uint(A.slot) == 0u", "cannot convert int to uint"},
      {"double('-nan') != 0.0", "cannot convert -nan to double"},
      {"string(A.firmware) == ''", "cannot convert semver to string"},
  });
}

TEST(Cel, QuantitiesAreExactOrAnError) {
  const std::string inexact = "a quantity is too large, or finer than a thousandth";
  const std::string doubtful = "whether this quantity is an integer depends on its spelling";
  expect_answers({
      {"C.memory.isGreaterThan(quantity('48G')) && C.memory.isLessThan(quantity('0.5Ti'))"},
      {"C.memory.compareTo(quantity('49152Mi')) == 0 && C.share.compareTo(quantity('2')) == -1"},
      {"C.share.add(1).sub(quantity('500m')) == quantity('2') && sign(C.share.sub(2)) == -1"},
      {"quantity('2500m') == C.share.add(1)", "the result of add() or sub() cannot stand on the right of =="},
      {"C.memory.asInteger() == 51539607552 && C.memory.add(1).isInteger() && C.share.asApproximateFloat() == 1.5"},
      {"quantity('2.5k').asInteger() == 2500 && quantity('99Ti').isInteger() && !C.share.isInteger()"},
      {"C.share.asInteger() == 1", "a quantity is not held as an integer"},
      {"quantity('2000m').isInteger()", doubtful},
      {"quantity('1.5Gi').isInteger()", doubtful},
      {"device.capacity['disk.io'].pool.isInteger()", doubtful},
      {"isQuantity('1n') && isQuantity('-1e30') && !['', ' 1', '1 ', '1K', '1GB', '1.2.3'].exists(t, isQuantity(t))"},
      {"isQuantity('Gi')", "a quantity has no digits: Gi"},
      {"quantity(A.model) == C.share", "not a quantity: Falcon X200"},
      {"quantity('8Pi').isGreaterThan(C.memory)"},
      {"quantity('9Pi').isGreaterThan(C.memory)", inexact},
      {"quantity('100u').isLessThan(C.share)", inexact},
      {"sign(quantity('8Pi').add(quantity('8Pi'))) == 1", inexact},
      {"sign(C.share.sub(9223372036854775807)) == -1", inexact},
      {"sign(device.capacity['disk.io'].clamped) == 1", inexact},
      {"A.firmware.isLessThan(C.share)", "no such overload: isLessThan(semver, quantity)"},
  });
}

TEST(Cel, VersionsFollowSemanticVersioning) {
  expect_answers({
      {"cel.bind(v, ['0.9.9', '3.1.0-2', '3.1.0-11', '3.1.0-1a', '3.1.0-B', '3.1.0-a', '3.1.0-a.9', '3.1.0-a.10',"
       "             '3.1.0-a.x', '3.1.0-a-', '3.1.0', '3.1.2', '3.10.0'],"
       "  v.all(a, v.all(b, semver(a).compareTo(semver(b)) =="
       "    (a == b ? 0 : v.indexOf(a) < v.indexOf(b) ? -1 : 1))))"},
      {"A.firmware.isLessThan(semver('2.10.1')) && A.firmware.isGreaterThan(semver('2.9.0'))"},
      {"A.firmware.major() == 2 && A.firmware.patch() == 1 && semver('1.0.0+a-b.01') == semver('1.0.0')"},
      {"['', '1.2', '1.2.3.4', 'v1.2.3', '1.02.3', '1.2.3-', '1.2.3-a..b', '1.2.3-01', '1.2.3+', '1.2.3+a_b',"
       " '1.2.18446744073709551616'].all(text, !isSemver(text))"},
      {"semver('v7', true) == semver('7.0.0') && semver('01.00.00-rc', true) == semver('1.0.0-rc')"},
      {"isSemver('1.2', true) && !isSemver('1.2', false) && !isSemver('1.2-rc', true) && !isSemver('1.', true)"},
      {"semver('8.0').major() == 8", "not a semantic version: 8.0"},
  });
}

TEST(Cel, RefusesWhatItDoesNotUnderstandAndSaysWhere) {
  expect_refusals({
      {"true || url('x').getHost() == ''", "unsupported function url at column 9"},
      {"true ||\n  'é'.reverse() == ''", "unsupported function reverse at line 2, column 7"},
      {"sets.contains([1], [1])", "unsupported function sets.contains at column 1"},
      {"[1].all(i, v, v > i)", "unsupported two-variable form of all at column 5"},
      {"b'a' == b'a'", "unsupported bytes literal at column 1"},
      {"[?optional.none()] == []", "unsupported optional entry at column 2"},
      {"'a'.startsWith()", "wrong number of arguments for startsWith at column 5"},
      {"size(1, 2, 3, 4, 5)", "wrong number of arguments for size at column 1"},
      {"device.name == ''", "unknown device field name at column 8"},
      {"[1].all(x, true) && x", "unknown name x at column 21"},
      {"has(device.attributes['a'])", "no field to test in has at column 1"},
      {"'a'.matches('[')", "invalid regular expression (missing ]: [) for matches at column 5"},
      {R"('a'.find(r'\C') == '')", R"(invalid regular expression (invalid escape sequence: \C) for find at column 5)"},
      {"", "unexpected end at column 1"},
      {"(true", "unexpected end at column 6"},
      {"true false", "unexpected 'false' at column 6"},
      {"device.driver = 'a'", "unexpected character '=' at column 15"},
      {"device.driver == “a”", "unexpected character '“' at column 18"},
      {"'a\nb'", "unterminated string at column 1"},
      {R"('\d')", "invalid escape at column 2"},
      {R"('\ud800')", "invalid escape at column 2"},
      {"'\xff'", "invalid UTF-8 at column 2"},
      {"9223372036854775808 > 0", "invalid number 9223372036854775808 at column 1"},
      {"1e999 > 0.0", "invalid number 1e999 at column 1"},
  });
}

TEST(Cel, LongChainsWorkOrAreRefused) {
  EXPECT_EQ(answer_to(times(1400, "false||") + "true"), "true");
  EXPECT_EQ(answer_to(times(10'000, "!") + "true"), "true");
  EXPECT_EQ(answer_to(times(240, "(") + "true" + times(240, ")")), "true");
  EXPECT_EQ(answer_to(times(240, "1+") + "1 == 241"), "true");
  for (const std::string& deep :
       {times(5000, "("), times(5000, "["), times(2000, "dyn("), times(5000, "1+") + "1", times(1000, "true?true:"),
        "{}" + times(5000, ".a"), "[]" + times(3000, "[0]"), "''" + times(1000, ".trim()")}) {
    EXPECT_TRUE(answer_to(deep).starts_with("refused: nesting deeper than 250")) << deep.substr(0, 20);
  }
  EXPECT_EQ(answer_to("true" + times(10'236, " ")), "true");
  EXPECT_EQ(answer_to("true" + times(10'237, " ")), "refused: text past the limit of 10 KiB at column 10241");
}

TEST(Cel, NothingAbsorbsTheCostLimit) {
  const auto grown = [](const char* seed, const char* step, int count, const char* use) {
    return "cel.bind(x, " + std::string(seed) + ", " + times(count, "cel.bind(x, " + std::string(step) + ", ") + use +
           times(count + 1, ")") + " || true";
  };
  for (const std::string& costly : {
           times(12, "[0, 1, 2, 3, 4, 5].all(x, ") + "true" + times(12, ")") + " || true",
           grown("'ab'", "x + x", 60, "x == ''"),
           grown("[1]", "x + x", 60, "x == []"),
           grown("[1]", "[x, x]", 60, "x == x"),
           grown("'abc'", "x.replace('', x)", 8, "x == ''"),
           grown("'abc'", "x.split('').join(x)", 8, "x == ''"),
           grown("'a'", "x + x", 16, "x.contains(x)"),
           grown("['a']", "x + x", 8, "x.all(p, 'a'.matches(p))"),
       }) {
    EXPECT_EQ(answer_to(costly), "the cost limit is exceeded") << costly.substr(0, 60);
  }
  const std::string wrapped = times(100, "[") + "x" + times(100, "]");
  EXPECT_EQ(answer_to(grown("1", wrapped.c_str(), 40, "x == x")), "values are nested too deeply");
  EXPECT_TRUE(answer_to(times(200, "''.matches('a')||") + "true").starts_with("refused: the cost limit"));
  EXPECT_TRUE(answer_to(R"(''.matches(r'\pL{900}'))").starts_with("refused: invalid regular expression"));
}

TEST(Cel, ACopyOutlivesItsTextAndServesManyThreads) {
  std::string text = "device.driver in ['acme.io'] && device.attributes['acme.io'].model.matches('X[0-9]+')";
  std::vector<Selector> copies(2, Selector::compile(text));
  text.assign(text.size(), '?');
  const Device device = sample_accelerator();
  std::vector<std::thread> threads;
  threads.reserve(copies.size());
  for (const Selector& copy : copies) {
    threads.emplace_back([&] { EXPECT_EQ(copy.test("acme.io", device).outcome, Outcome::Match); });
  }
  for (std::thread& thread : threads) thread.join();
}

}  // namespace
}  // namespace nodetide::cel
