// The source of a matrix product. A C compiler may not reorder a sum, so the loops name the partial
// sums that it should keep in vectors.

#include <algorithm>

#include "dynet_lite/devices/source/trace_writer.h"

namespace dynet::source {

using namespace detail;

namespace {

/// Sums at a time, which fill eight vectors of AVX2 and so hide the latency of an addition.
constexpr size_t kSums = 64;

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
  const size_t blocks = p.m / kSums;
  if (blocks > 0) {
    code_.open_loop("block", blocks);
    write_row_block(column, Index().plus("block", kSums), kSums);
    code_.close();
  }
  if (p.m % kSums == 0) return;
  write_row_block(column, blocks * kSums, p.m % kSums);
}

void TraceWriter::write_dot_products(const Column& column, const std::string& variable) {
  const Index row = Index().plus(variable);
  const size_t depth = column.product.k;
  const size_t lanes = language_ == Language::kCuda || depth < 8 ? 0 : depth < 32 ? 8 : 16;
  code_.line("float sum = ", column.start(row), ';');
  size_t done = 0;
  if (lanes > 0) {
    done = depth / lanes * lanes;
    const Index k = Index().plus("k", lanes).plus("lane");
    code_.line("float sums[", lanes, "] = {0};");
    code_.open_loop("k", depth / lanes);
    code_.open_loop("lane", lanes);
    code_.line("sums[lane] = @mul_add(", column.weight(row, k), ", ", column.x(k),
               ", sums[lane]);");
    code_.close(2);
    for (size_t half = lanes / 2; half > 0; half /= 2)
      code_.line("for (int32_t lane = 0; lane < ", half, "; ++lane) sums[lane] += sums[lane + ",
                 half, "];");
    code_.line("sum += sums[0];");
  }
  if (done < depth) {
    const Index k = Index(done).plus("k");
    code_.open_loop("k", depth - done);
    code_.line("sum = @mul_add(", column.weight(row, k), ", ", column.x(k), ", sum);");
    code_.close();
  }
  code_.line(column.result(row), " = sum;");
}

// Few rows take several columns at a time, each into sums of its own.
void TraceWriter::write_row_block(const Column& column, const Index& first, size_t rows) {
  const size_t depth = column.product.k;
  const size_t ways = std::clamp<size_t>(std::min(kSums / rows, depth / 8), 1, 4);
  const Index row = first.plus("row");
  const auto for_each_row = [&](const auto&... statement) {
    code_.line("for (int32_t row = 0; row < ", rows, "; ++row) ", statement...);
  };
  const auto add_column = [&](size_t way, const Index& k) {
    for_each_row("sums", way, "[row] = @mul_add(", column.weight(row, k), ", ", column.x(k),
                 ", sums", way, "[row]);");
  };
  std::string total;
  for (size_t way = 0; way < ways; ++way) {
    code_.line("float sums", way, '[', rows, "];");
    for_each_row("sums", way, "[row] = ", way == 0 ? column.start(row) : "0.f", ';');
    total += join(way > 0 ? " + " : "", "sums", way, "[row]");
  }
  code_.open_loop("k", depth / ways);
  for (size_t way = 0; way < ways; ++way) add_column(way, Index(way).plus("k", ways));
  code_.close();
  for (size_t k = depth / ways * ways; k < depth; ++k) add_column(k % ways, k);
  for_each_row(column.result(row), " = ", total, ';');
}

}  // namespace dynet::source
