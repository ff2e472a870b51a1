// The source of a matrix product. A C compiler may not reorder a sum, and vectorises only its
// innermost loops reliably. So each of those goes across sums, and adds a few terms to each.

#include "dynet_lite/devices/source/trace_writer.h"

namespace dynet::source {

using namespace detail;

namespace {

/// Terms that are added up in registers before they join a sum in memory.
constexpr size_t kTerms = 8;
/// The floats of the widest vector. Below -O3, a loop is vectorised only if it fills whole ones.
constexpr size_t kLanes = 16;

}  // namespace

/// One column of the result.
struct TraceWriter::Column {
  std::string weight(const Index& row, const Index& depth) const {
    const std::string own = join('(', row.text(), ')');
    const Index index = a.plus(own, row_stride).plus(join('(', depth.text(), ')'), depth_stride);
    return writer.at(product.a.v, index, own);
  }
  std::string x(const Index& depth) const {
    const size_t stride = product.b.transposed ? product.b.column_stride : 1;
    return writer.at(product.b.v, b.plus(join('(', depth.text(), ')'), stride));
  }
  /// `sum` may be empty.
  Real add_term(const Real& sum, const Index& row, const Index& depth, const Real& factor) const {
    const Real own = make<Real>(weight(row, depth));
    return sum.term != nullptr ? mul_add(own, factor, sum) : own * factor;
  }
  std::string start(const Index& row) const {
    return product.addend != nullptr ? writer.at(product.addend, addend.plus(row.text())) : "0.f";
  }
  std::string result(const Index& row) const { return writer.at(product.c, c.plus(row.text())); }

  TraceWriter& writer;
  const Product& product;
  Index a, b, c, addend;
  size_t row_stride = product.a.transposed ? product.a.column_stride : 1;
  size_t depth_stride = product.a.transposed ? 1 : product.a.column_stride;
};

void TraceWriter::write(const Product& p) {
  const bool by_rows = language_ == Language::kCuda || p.a.transposed || p.m == 1;
  const auto i = open_nest({{by_rows ? p.m : 1}, {p.n}, {p.batch}});
  const Index c = Index().plus(i[1], p.m).plus(i[2], p.m * p.n);
  const Column column{
      *this,
      p,
      Index().plus(i[2], p.a.batch_stride),
      Index().plus(i[1], p.b.transposed ? 1 : p.b.column_stride).plus(i[2], p.b.batch_stride),
      c,
      p.addend_stride > 0 ? c : Index().plus(i[2], p.m)};
  if (by_rows) return write_dot_products(column, i[0]);
  write_by_columns(column);
}

void TraceWriter::write_dot_products(const Column& column, const std::string& variable) {
  const Index row = Index().plus(variable);
  const size_t depth = column.product.k;
  const size_t vectors = language_ == Language::kCuda ? 0 : depth / kLanes;
  code_.line("float sum = ", column.start(row), ';');
  if (vectors > 0) {
    code_.line("float sums[", kLanes, "], quarters[4];");
    for_each_chunk(vectors, [&](const Index& first, size_t terms, bool is_first) {
      code_.line("@KEEP_LOOP");
      code_.open_loop("lane", kLanes);
      Real sum;
      for (size_t i = 0; i < terms; ++i) {
        const Index k = Index().plus(join('(', first.plus(i).text(), ')'), kLanes).plus("lane");
        sum = column.add_term(sum, row, k, make<Real>(column.x(k)));
      }
      code_.assign({{"sums[lane]", sum, !is_first}});
    });
    code_.line("@KEEP_LOOP");
    code_.line(
        "for (int32_t i = 0; i < 4; ++i) quarters[i] = (sums[i] + sums[i + 4]) + (sums[i + 8] + "
        "sums[i + 12]);");
    code_.line("sum += (quarters[0] + quarters[1]) + (quarters[2] + quarters[3]);");
  }
  if (vectors * kLanes < depth) {
    const Index k = Index(vectors * kLanes).plus("k");
    code_.open_loop("k", depth - vectors * kLanes);
    code_.line("sum = @mul_add(", column.weight(row, k), ", ", column.x(k), ", sum);");
    code_.close();
  }
  code_.line(column.result(row), " = sum;");
}

void TraceWriter::write_by_columns(const Column& column) {
  const size_t rows = column.product.m;
  for_each_chunk(column.product.k, [&](const Index& first, size_t terms, bool is_first) {
    for (size_t i = 0; i < terms; ++i)
      code_.line("const float x", i, " = ", column.x(first.plus(i)), ';');
    const size_t whole = rows / kLanes * kLanes;
    for (const auto& [begin, count] : {std::pair{size_t{0}, whole}, {whole, rows - whole}}) {
      if (count == 0) continue;
      const Index row = Index(begin).plus("row");
      code_.line(count <= kLanes ? "@KEEP_LOOP" : "@UNROLL_VECTORS");
      code_.open_loop("row", count);
      Real sum;
      for (size_t i = 0; i < terms; ++i)
        sum = column.add_term(sum, row, first.plus(i), make<Real>(join('x', i)));
      const bool has_start = is_first && column.product.addend != nullptr;
      code_.assign(
          {{column.result(row), has_start ? make<Real>(column.start(row)) + sum : sum, !is_first}});
      code_.close();
    }
  });
}

void TraceWriter::for_each_chunk(size_t count,
                                 FunctionRef<void(const Index&, size_t, bool)> write_chunk) {
  const size_t depth = code_.depth();
  const size_t odd = (count - 1) % kTerms + 1;
  code_.open();
  write_chunk(0, odd, true);
  code_.close_to(depth);
  if (count == odd) return;
  code_.open_loop("chunk", (count - odd) / kTerms);
  write_chunk(Index(odd).plus("chunk", kTerms), kTerms, false);
  code_.close_to(depth);
}

}  // namespace dynet::source
