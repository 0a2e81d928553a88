#include "frontend/listing.h"

#include "frontend/fv/print/print.h"

namespace flowverify::frontend {

std::string listing_of(const ir::Program& program) { return fv::print(program); }

std::vector<std::string> statement_texts(const ir::Program& program) { return fv::statement_texts(program); }

}  // namespace flowverify::frontend
