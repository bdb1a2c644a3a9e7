#pragma once

#include <boost/preprocessor/seq/for_each.hpp>
#include <boost/preprocessor/stringize.hpp>
#include <boost/preprocessor/variadic/to_seq.hpp>

namespace hive {

// `Fields<Struct>::each(value, visit)` calls `visit(name, field)` for every field of `value`.
template <typename Struct>
struct Fields;

#define HIVE_VISIT_FIELD(unused, object, field) visit(BOOST_PP_STRINGIZE(field), (object).field);

// The structured binding compiles only if the list has as many distinct names as the struct has fields, and
// the visits compile only if each name is a field. A forgotten field is therefore a compile error.
#define HIVE_FIELDS(Struct, ...)                                                             \
  template <>                                                                                \
  struct Fields<Struct> {                                                                    \
    template <typename Object, typename Visit>                                               \
    static void each(Object& object, const Visit& visit) {                                   \
      [[maybe_unused]] auto& [__VA_ARGS__] = object;                                         \
      BOOST_PP_SEQ_FOR_EACH(HIVE_VISIT_FIELD, object, BOOST_PP_VARIADIC_TO_SEQ(__VA_ARGS__)) \
    }                                                                                        \
  }

}  // namespace hive
